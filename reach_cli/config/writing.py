"""Values as YAML that people will go on to edit."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import yaml

from reach_cli.config.document import UNPRINTABLE
from reach_cli.config.slips import ODD_SPACES
from reach_cli.config.values import NULLS

# Plain text that no YAML reader, ours or an editor's, takes for anything else.
_PLAIN = re.compile(r"(?:[^\W\d_]|\d+[^\W\d_a-zA-Z]|\d+ |/)(?:[^:#]|:(?=\S)|(?<=\S)#)*(?<!\s)")
_WORDS = NULLS | {"y", "n", "yes", "no", "on", "off", "true", "false"}
_NEEDS_ESCAPES = re.compile(f"[\t\n\r\x85\u2028\u2029\ufeff]|{UNPRINTABLE.pattern}")
_FLOW_SIGNS = re.compile(r"[,\[\]{}?:]")
_SURROGATES = re.compile("[\ud800-\udfff]")


def inline(value: Any, *, in_brackets: bool = False) -> str:
    """A value on one line."""
    if isinstance(value, str):
        return _text(value, in_brackets)
    if isinstance(value, Mapping):
        pairs = (f"{_text(str(k), True)}: {inline(v, in_brackets=True)}" for k, v in value.items())
        return "{" + ", ".join(pairs) + "}"
    if isinstance(value, Sequence):
        return "[" + ", ".join(inline(item, in_brackets=True) for item in value) + "]"
    if value is None or isinstance(value, bool):
        return {None: "null", True: "true", False: "false"}[value]
    return str(value)


def block(value: Mapping[str, Any] | Sequence[Any], indent: int = 0) -> list[str]:
    """The lines of a mapping or list, a key or item to each."""
    margin = " " * indent
    lines = []
    if isinstance(value, Mapping):
        for key, item in value.items():
            head = f"{margin}{inline(str(key))}:"
            lines += [head, *block(item, indent + 2)] if nests(item) else [f"{head} {inline(item)}"]
        return lines
    for item in value:
        first, *rest = block(item, indent + 2) if nests(item) else [inline(item)]
        lines += [f"{margin}- {first.lstrip(' ')}", *rest]
    return lines


def nests(value: Any) -> bool:
    return isinstance(value, Mapping | Sequence) and not isinstance(value, str) and bool(value)


def to_yaml(fields: Mapping[str, Any], comment: str = "") -> str:
    """A whole file, below a comment."""
    remarks = [f"# {_NEEDS_ESCAPES.sub(' ', line)}".rstrip() for line in comment.splitlines()]
    return "".join(f"{line}\n" for line in (*remarks, *block(fields)))


def _text(text: str, in_brackets: bool) -> str:
    if _NEEDS_ESCAPES.search(text):
        whole = _SURROGATES.sub("\ufffd", text)
        return yaml.safe_dump(whole, default_style='"', allow_unicode=True, width=2**30).rstrip(
            "\n"
        )
    is_plain = _PLAIN.fullmatch(text) and text.lower() not in _WORDS and text[-1] not in ODD_SPACES
    if is_plain and not (in_brackets and _FLOW_SIGNS.search(text)):
        return str(text)
    return "'" + text.replace("'", "''") + "'"
