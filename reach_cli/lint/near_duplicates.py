"""Finds texts that are all but the same, in the time that it takes to sort them."""

import re
from collections.abc import Iterator, Sequence

from reach_cli.core.text import bare, normalize

_FILLERS = re.compile(
    r"\b(?:please|pls|kindly|hi|hello|hey|thanks|a|an|the|my|is|are|(?:can|could) you)\b"
    r"|['’]s\b|(?<=[a-z]{3})s\b"
    r"|请问|麻烦|帮我|帮忙|一下|你好|您好|谢谢|我的|^请|(?<=哪)[里儿]|[的了吗呢啊呀吧]",
    re.ASCII,
)
_LEAST_SHARED = 0.9
_NEIGHBOURS = 3


def near_duplicates(texts: Sequence[str], labels: Sequence[str]) -> Iterator[tuple[int, int]]:
    """Pairs of positions, earlier first, of texts under different labels.

    Polite words and particles aside, two texts are near when they differ in one short stretch.
    They then share a long beginning or a long end, so they lie side by side once sorted from
    the front or from the back.
    """
    gists = [bare(_FILLERS.sub("", normalize(text))) or bare(text) for text in texts]
    for keys in (gists, [gist[::-1] for gist in gists]):
        order = sorted(range(len(keys)), key=keys.__getitem__)
        for rank, one in enumerate(order):
            for other in order[rank + 1 : rank + 1 + _NEIGHBOURS]:
                if labels[one] != labels[other] and _are_near(keys[one], keys[other]):
                    yield min(one, other), max(one, other)


def _are_near(one: str, other: str) -> bool:
    needed = _LEAST_SHARED * (len(one) + len(other)) / 2
    shorter = min(len(one), len(other))
    if shorter < needed or not other.startswith(one[: int(needed / 2)]):
        return False
    return _shared_start(one, other) + _shared_start(one[::-1], other[::-1]) >= needed


def _shared_start(one: str, other: str) -> int:
    differences = (at for at, (a, b) in enumerate(zip(one, other, strict=False)) if a != b)
    return next(differences, min(len(one), len(other)))
