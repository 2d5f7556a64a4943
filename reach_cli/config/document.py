"""A YAML file as plain values that remember where they stand and how they were typed."""

import re
from typing import Any

import yaml

from reach_cli.core import bounds
from reach_cli.core.diagnostic import Diagnostic, Severity
from reach_cli.core.place import Place

BAD_YAML = "R101"
DUPLICATE_KEY = "R102"

_NULLS = {"", "~", "null", "Null", "NULL"}
_BOOLEANS = {"true": True, "false": False}
_INTEGER = re.compile(r"-?(0|[1-9]\d{0,17})")
_FLOAT = re.compile(r"-?(0|[1-9]\d*)\.\d+([eE][-+]?\d+)?")


class Scalar(str):
    """The text that was typed: the field that it lands in decides its type."""

    __slots__ = ("place", "quoted")
    place: Place
    quoted: bool


class Items(list[Any]):
    __slots__ = ("place",)
    place: Place


class Fields(dict[str, Any]):
    """Its keys are Scalars too."""

    __slots__ = ("place",)
    place: Place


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
        if value.lower() in _BOOLEANS:
            return _BOOLEANS[value.lower()]
        if _INTEGER.fullmatch(value):
            return int(value)
        if _FLOAT.fullmatch(value):
            return float(value)
    return str(value)


class _Refused(Exception):
    pass


class _Reader:
    """Builds values from parser events, since composing nodes first recurses without a limit."""

    def __init__(self, text: str, path: str) -> None:
        self.path = path
        self.problems: list[Diagnostic] = []
        self._next = yaml.CSafeLoader(text).get_event
        self._anchors: dict[str, tuple[Any, int]] = {}
        self._values = 0
        self._copied = 0

    def documents(self) -> list[Any]:
        found = []
        while not isinstance(event := self._next(), yaml.StreamEndEvent):
            if isinstance(event, yaml.NodeEvent):
                found.append(self._value(event, 0))
        return [document for document in found if document is not None]

    def _place(self, first: Any, last: Any) -> Place:
        start, end = first.start_mark, last.end_mark
        return Place(self.path, start.line + 1, start.column + 1, end.line + 1, end.column + 1)

    def _refuse(self, event: Any, message: str, help: str) -> _Refused:
        place = self._place(event, event)
        self.problems.append(Diagnostic(BAD_YAML, Severity.ERROR, message, place, help))
        return _Refused()

    def _value(self, event: Any, depth: int) -> Any:
        if isinstance(event, yaml.AliasEvent):
            return self._alias(event)
        if depth > bounds.YAML_DEPTH:
            message = f"nested more than {bounds.YAML_DEPTH} levels deep"
            raise self._refuse(event, message, "flatten it")
        before = self._values
        self._values += 1
        value: Any
        if isinstance(event, yaml.ScalarEvent):
            value = None if not event.style and event.value in _NULLS else self._scalar(event)
        elif isinstance(event, yaml.SequenceStartEvent):
            value = self._items(event, depth + 1)
        else:
            value = self._fields(event, depth + 1)
        if event.anchor:
            self._anchors[event.anchor] = (value, self._values - before)
        return value

    def _alias(self, event: Any) -> Any:
        if event.anchor not in self._anchors:
            message = f"*{event.anchor} names no anchor"
            raise self._refuse(event, message, "put text that starts with * in quotes")
        value, size = self._anchors[event.anchor]
        self._values += size
        self._copied += size
        if self._copied > bounds.YAML_ALIAS_VALUES:
            message = f"aliases expand to more than {bounds.YAML_ALIAS_VALUES:,} values"
            raise self._refuse(event, message, "use fewer nested aliases")
        return value

    def _scalar(self, event: Any) -> Scalar:
        scalar = Scalar(event.value)
        scalar.place, scalar.quoted = self._place(event, event), bool(event.style)
        return scalar

    def _items(self, start: Any, depth: int) -> Items:
        items = Items()
        while not isinstance(event := self._next(), yaml.SequenceEndEvent):
            items.append(self._value(event, depth))
        items.place = self._place(start, event)
        return items

    def _fields(self, start: Any, depth: int) -> Fields:
        fields = Fields()
        merged: list[Any] = []
        while not isinstance(event := self._next(), yaml.MappingEndEvent):
            if not isinstance(event, yaml.ScalarEvent):
                raise self._refuse(event, "a key must be plain text", "put the text in quotes")
            name, value = self._scalar(event), self._value(self._next(), depth)
            if name == "<<" and not name.quoted:
                merged += value if isinstance(value, list) else [value]
            elif name in fields:
                self._report_duplicate(fields, name)
            else:
                fields[name] = value
        for defaults in merged:
            if not isinstance(defaults, dict):
                raise self._refuse(start, "<< needs a mapping", "write <<: *anchor")
            fields.update({name: item for name, item in defaults.items() if name not in fields})
        fields.place = self._place(start, event)
        return fields

    def _report_duplicate(self, fields: Fields, name: Scalar) -> None:
        first = locate(fields, (name,), key=True) or name.place
        self.problems.append(
            Diagnostic(
                DUPLICATE_KEY,
                Severity.ERROR,
                f'the key "{name}" stands twice',
                name.place,
                "merge the two, or remove one",
                ((first, "first here"),),
            )
        )


def read_yaml(text: str, path: str) -> tuple[list[Any], list[Diagnostic]]:
    """The documents of a file, and what is wrong with it as YAML."""
    reader = _Reader(text, path)
    try:
        return reader.documents(), reader.problems
    except _Refused:
        pass
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        line, column = (mark.line + 1, mark.column + 1) if mark else (1, 1)
        problem = getattr(error, "problem", None) or getattr(error, "reason", "cannot be read")
        reader.problems.append(
            Diagnostic(
                BAD_YAML,
                Severity.ERROR,
                f"not valid YAML: {problem}",
                Place(path, line, column, line, column + 1),
                "check the indentation, and put text that holds : # * or \\ in single quotes",
            )
        )
    return [], reader.problems
