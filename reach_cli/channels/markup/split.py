"""Cutting blocks into parts that each fit a platform's limit. Parts are written out afterwards,
so a cut never falls inside a tag or leaves a style open."""

import re
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import replace

import orjson
import regex

from reach_cli.channels.markup.blocks import Block, Span
from reach_cli.channels.markup.dialects import Plain

Fits = Callable[[Sequence[Block]], bool]

_BREAKS = [re.compile(p) for p in (r"\n", r"[.!?] |[。！？；]", r"[ ，、]")]
_GRAPHEME = regex.compile(r"\X")


def utf8_bytes(text: str) -> int:
    return len(text.encode())


def utf16_units(text: str) -> int:
    return len(text.encode("utf-16-le")) // 2


def json_bytes(value: object) -> int:
    return len(orjson.dumps(value))


def written(
    blocks: Sequence[Block], dialect: Plain, limit: int, size: Callable[[str], int] = len
) -> list[str]:
    parts = split(blocks, limit, lambda some: size(dialect.write(some)))
    return [dialect.write(part) for part in parts]


def split(
    blocks: Sequence[Block], limit: int, size: Callable[[Sequence[Block]], int]
) -> list[list[Block]]:
    """Between blocks where it can; else at a line, a sentence, a word, or a whole character."""

    def fits(some: Sequence[Block]) -> bool:
        characters = sum(len(span.text) for block in some for span in block.spans)
        return characters <= limit and size(some) <= limit

    left = deque(_with_usable_links(block, fits) for block in blocks)
    parts = []
    while left:
        part = _take_part(left, fits)
        if any(block.text.strip() for block in part):
            parts.append(part)
    return parts


def _take_part(left: deque[Block], fits: Fits) -> list[Block]:
    blocks = list(left)
    part = blocks[: _most(len(blocks), lambda count: fits(blocks[:count]))]
    for _ in part:
        left.popleft()
    # A block that needs cutting anyway may as well fill this part.
    if left and not fits([left[0]]):
        block = left[0]
        length = _most(len(block.text), lambda n: fits([*part, _slice(block, 0, n)]))
        cut = _cut(block.text, length) or (0 if part else max(length, 1))
        if cut:
            head = _slice(block, 0, cut - (block.text[cut - 1] == "\n"))
            if length and not fits([*part, head]):
                head, cut = _slice(block, 0, length), length
            part.append(head)
            left[0] = replace(_slice(block, cut, len(block.text)), marker="")
    return part


def _most(count: int, holds: Callable[[int], bool]) -> int:
    """A greatest number up to `count` for which `holds` was seen to be true, or 0."""
    good, bad = 0, 1
    while bad <= count and holds(bad):
        good, bad = bad, bad * 4
    if bad > count and good < count and holds(count):
        return count
    bad = min(bad, count)
    while bad - good > 1:
        middle = (good + bad) // 2
        good, bad = (middle, bad) if holds(middle) else (good, middle)
    return good


def _cut(text: str, length: int) -> int:
    ends = {match.end() for match in _GRAPHEME.finditer(text, 0, length + 1)}
    for pattern in _BREAKS:
        breaks = {match.end() for match in pattern.finditer(text, length * 3 // 4, length)}
        if breaks & ends:
            return max(breaks & ends)
    return max((end for end in ends if end <= length), default=0)


def _slice(block: Block, start: int, end: int) -> Block:
    spans, at = [], 0
    for span in block.spans:
        if at >= end:
            break
        if text := span.text[max(start - at, 0) : end - at]:
            spans.append(Span(text, span.styles, span.link))
        at += len(span.text)
    return replace(block, spans=tuple(spans))


def _with_usable_links(block: Block, fits: Fits) -> Block:
    """A link too long for any part is spelt out, and can then be cut like other text."""

    def usable(span: Span) -> Span:
        if not span.link or fits([replace(block, spans=(replace(span, text=span.text[:40]),))]):
            return span
        return Span(Plain().link(span.text, span.link), span.styles)

    return replace(block, spans=tuple(map(usable, block.spans)))
