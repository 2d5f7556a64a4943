"""The values of a YAML file, which remember where they stand and how they were typed."""

import math
import re
from typing import Any

from reach_cli.core.place import Place

NULLS = frozenset({"", "~", "null", "Null", "NULL"})
_BOOLEANS = {"true": True, "false": False}
_INTEGER = re.compile(r"-?(0|[1-9][0-9]{0,19})")
_JSON_INTEGERS = range(-(2**63), 2**64)
_FLOAT = re.compile(r"-?(0|[1-9][0-9]{0,17})(\.[0-9]+|(\.[0-9]+)?[eE][-+]?[0-9]{1,3})")


class Scalar(str):
    """The text that was typed: the field that it lands in decides its type."""

    # Few of a large registry's texts are ever asked for their place, and a tuple is cheaper.
    __slots__ = ("quoted", "span")
    span: tuple[str, int, int, int, int]
    quoted: bool

    @property
    def place(self) -> Place:
        return Place(*self.span)


class Items(list[Any]):
    __slots__ = ("in_brackets", "place")
    place: Place
    in_brackets: bool


class Fields(dict[str, Any]):
    """Its keys are Scalars too."""

    __slots__ = ("lost", "place", "read_as")
    lost: set[str]
    """The keys whose values were faulty, and are gone in whole or in part."""
    place: Place
    read_as: type
    """The Declaration that it was last checked against, which knows the keys it may have."""


def locate(value: Any, path: tuple[str | int, ...], *, key: bool = False) -> Place | None:
    """The place of the value at `path` (or of its key), or of the nearest thing above it."""
    place: Place | None = getattr(value, "place", None)
    for depth, step in enumerate(path, 1):
        if isinstance(value, dict) and step in value:
            name = next(name for name in value if name == step)
            place, value = getattr(name, "place", place), value[step]
            if key and depth == len(path):
                break
        elif isinstance(value, list) and isinstance(step, int) and step < len(value):
            value = value[step]
        else:
            continue
        place = getattr(value, "place", place)
    return place


def typed(value: Any) -> Any:
    """Plain JSON values, for the fields that have no type of their own."""
    if isinstance(value, dict):
        return {str(name): typed(item) for name, item in value.items()}
    if isinstance(value, list):
        return [typed(item) for item in value]
    if not isinstance(value, Scalar):
        return value
    if not value.quoted:
        if value in NULLS:
            return None
        if value.lower() in _BOOLEANS:
            return _BOOLEANS[value.lower()]
        if _INTEGER.fullmatch(value) and int(value) in _JSON_INTEGERS:
            return int(value)
        if _FLOAT.fullmatch(value) and math.isfinite(float(value)):
            return float(value)
    return str(value)
