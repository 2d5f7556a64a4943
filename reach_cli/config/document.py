"""YAML text to values with places, or to a diagnostic that names the cause."""

import re
from functools import cached_property
from typing import Any

import yaml

from reach_cli.config.slips import ODD_SPACES, Slip, find_slip, split_lines
from reach_cli.config.values import NULLS, Fields, Items, Scalar
from reach_cli.core import bounds
from reach_cli.core.diagnostic import Diagnostic, Severity
from reach_cli.core.place import Place

BAD_YAML = "R101"
DUPLICATE_KEY = "R102"

# PyYAML lacks its C parser on a few platforms.
LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
UNPRINTABLE = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x84\x86-\x9f\ud800-\udfff\ufffe\uffff]")

_CURLY_QUOTED = re.compile("[“”＂][^“”＂]*[“”＂]|[‘’].*’")
_WIDE_BRACKETED = re.compile("[【［][^】］]*[】］]")
_SUSPECT_STARTS = frozenset(f"-－–—•·●{ODD_SPACES}“”＂‘’")
_STANDARD_TAG = "tag:yaml.org,2002:"
_STANDARD_TAGS = {_STANDARD_TAG + name for name in ("str", "int", "float", "bool", "seq", "map")}
_MOST_DUPLICATES = 500
_CHARACTERS_PER_VALUE = 200


class _Refused(Exception):
    pass


class _Reader:
    """Builds values from parser events, since composing nodes first recurses without a limit."""

    def __init__(self, text: str, path: str) -> None:
        self.text = text
        self.path = path
        self.problems: list[Diagnostic] = []
        self._anchors: dict[str, tuple[Any, int]] = {}
        self._values = 0
        self._copied = 0

    @cached_property
    def lines(self) -> list[str]:
        return split_lines(self.text)

    def documents(self) -> list[Any]:
        if max(map(self.text.count, "\n\r")) > bounds.YAML_LINES:
            message = f"more than {bounds.YAML_LINES:,} lines"
            raise self._refuse_at(Place(self.path), message, "split the file")
        self._refuse_controls()
        self._next = LOADER(self.text).get_event
        found = []
        try:
            while not isinstance(event := self._next(), yaml.StreamEndEvent):
                if isinstance(event, yaml.NodeEvent):
                    found.append(self._value(event, 0))
                if len(found) > bounds.YAML_DOCUMENTS:
                    message = f"more than {bounds.YAML_DOCUMENTS:,} documents"
                    raise self._refuse(event, message, "split the file")
        except yaml.MarkedYAMLError as error:
            raise self._syntax_error(error) from None
        return [document for document in found if document is not None]

    def _place(self, first: Any, last: Any) -> Place:
        start, end = first.start_mark, last.end_mark
        return Place(self.path, start.line + 1, start.column + 1, end.line + 1, end.column + 1)

    def _point(self, line: int, column: int) -> Place:
        return Place(self.path, line + 1, column + 1, line + 1, column + 2)

    def _refuse(self, event: Any, message: str, help: str) -> _Refused:
        return self._refuse_at(self._place(event, event), message, help)

    def _refuse_at(
        self, place: Place, message: str, help: str, *related: tuple[Place, str]
    ) -> _Refused:
        self.problems.append(Diagnostic(BAD_YAML, Severity.ERROR, message, place, help, related))
        return _Refused()

    def _refuse_controls(self) -> None:
        if match := UNPRINTABLE.search(self.text):
            before = split_lines(self.text[: match.start()] + "?")
            raise self._refuse_at(
                self._point(len(before) - 1, len(before[-1]) - 1),
                f"not valid YAML: the control character U+{ord(match[0]):04X}",
                "remove it, and save the file as UTF-8",
            )

    def _slip(self, line: int) -> Slip | None:
        return find_slip(self.lines[line], self.path, line + 1) if line < len(self.lines) else None

    def _refuse_slip(self, slip: Slip) -> _Refused:
        return self._refuse_at(slip.place, f"not valid YAML: {slip.cause}", slip.cure)

    def _syntax_error(self, error: Any) -> _Refused:
        last = max(len(self.lines) - 1, 0)
        mark, opened = error.problem_mark, error.context_mark
        line = min(mark.line, last)
        # A line without its colon runs on, so the parser often trips just below the slip.
        suspects = [line, opened.line] if opened else [line]
        for suspect in (*suspects, *range(line - 1, max(line - 4, -1), -1)):
            if slip := self._slip(suspect):
                return self._refuse_slip(slip)
        place = self._point(line, mark.column)
        context = error.context or ""
        if opened and ("flow" in context or "quoted" in context):
            start = self._point(min(opened.line, last), opened.column)
            return self._refuse_at(
                place,
                f"not valid YAML: {error.problem}",
                "close the bracket or quote; in [ ] and { }, quote text that holds , : [ ] { } ?",
                (start, "opened here"),
            )
        if opened and "simple key" in context:
            place = self._point(min(opened.line, last), opened.column)
        return self._refuse_at(
            place,
            f"not valid YAML: {error.problem}",
            "line it up with its neighbours, and put text that holds : or # in single quotes",
        )

    def _value(self, event: Any, depth: int, in_list: bool = False) -> Any:
        if isinstance(event, yaml.AliasEvent):
            return self._alias(event)
        if event.tag and event.tag not in _STANDARD_TAGS:
            help = 'read the environment with "${NAME}", and quote text that starts with !'
            raise self._refuse(event, f"the tag {event.tag} is not supported", help)
        if depth > bounds.YAML_DEPTH:
            message = f"nested more than {bounds.YAML_DEPTH} levels deep"
            raise self._refuse(event, message, "flatten it")
        if self._values > bounds.YAML_VALUES:
            raise self._refuse(event, f"more than {bounds.YAML_VALUES:,} values", "split the file")
        before = self._values
        self._values += 1
        value: Any
        if isinstance(event, yaml.ScalarEvent):
            text = event.value
            self._values += len(text) // _CHARACTERS_PER_VALUE
            # In a list, `null` may be somebody's keyword.
            is_null = text in NULLS and not (event.style or event.tag or (in_list and text))
            value = None if is_null else self._scalar(event)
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
        text, start, end = event.value, event.start_mark, event.end_mark
        if len(text) > bounds.YAML_TEXT_CHARACTERS:
            message = f"a text of more than {bounds.YAML_TEXT_CHARACTERS:,} characters"
            point = self._point(start.line, start.column)
            raise self._refuse_at(point, message, "shorten it, or close its quote")
        quoted = bool(event.style) or event.tag == _STANDARD_TAG + "str"
        if not quoted and not (text.isascii() and start.line == end.line and text[:1] != "-"):
            self._refuse_hidden_structure(event)
            text = text.strip(f" {ODD_SPACES}")
            if text[:1] in _SUSPECT_STARTS and _CURLY_QUOTED.fullmatch(text):
                text, quoted = text[1:-1], True
        scalar = Scalar(text)
        scalar.span = (self.path, start.line + 1, start.column + 1, end.line + 1, end.column + 1)
        scalar.quoted = quoted
        return scalar

    def _refuse_hidden_structure(self, event: Any) -> None:
        """YAML takes a mistyped list for one long text, which would silently be one example."""
        start, end = event.start_mark, event.end_mark
        if event.value[:1] in _SUSPECT_STARTS:
            opens_line = not self.lines[start.line][: start.column].strip()
            if opens_line and (slip := self._slip(start.line)):
                raise self._refuse_slip(slip)
        if _WIDE_BRACKETED.fullmatch(event.value) and (slip := self._slip(start.line)):
            raise self._refuse_slip(slip)
        for line in range(start.line + 1, end.line + 1):
            text = self.lines[line].lstrip(" ")
            if text.startswith("- "):
                raise self._refuse_at(
                    self._point(line, len(self.lines[line]) - len(text)),
                    "this item is read as more of the text above it",
                    "line the dashes up; for text of several lines, start it with |",
                )

    def _items(self, start: Any, depth: int) -> Items:
        items = Items()
        while not isinstance(event := self._next(), yaml.SequenceEndEvent):
            items.append(self._value(event, depth, in_list=True))
        items.place, items.in_brackets = self._place(start, event), bool(start.flow_style)
        return items

    def _fields(self, start: Any, depth: int) -> Fields:
        fields = Fields()
        fields.lost = set()
        names: dict[str, Scalar] = {}
        merged: list[Any] = []
        while not isinstance(event := self._next(), yaml.MappingEndEvent):
            if not isinstance(event, yaml.ScalarEvent):
                help = "put text that starts with { or [ in quotes"
                raise self._refuse(event, "a key must be plain text", help)
            name, value = self._scalar(event), self._value(self._next(), depth)
            if name == "<<" and not name.quoted:
                merged += value if isinstance(value, list) else [value]
            elif names.setdefault(name, name) is name:
                fields[name] = value
            elif len(self.problems) < _MOST_DUPLICATES:
                fields.lost.add(name)
                self._report_duplicate(name, names[name])
        for defaults in merged:
            if not isinstance(defaults, dict):
                raise self._refuse(start, "<< needs a mapping", "write <<: *anchor")
            fields.update({name: item for name, item in defaults.items() if name not in fields})
        fields.place = self._place(start, event)
        return fields

    def _report_duplicate(self, name: Scalar, first: Scalar) -> None:
        self.problems.append(
            Diagnostic(
                DUPLICATE_KEY,
                Severity.ERROR,
                f'the key "{name}" stands twice',
                name.place,
                "merge the two, or remove one",
                ((first.place, "first here"),),
            )
        )


def read_yaml(text: str, path: str) -> tuple[list[Any], list[Diagnostic]]:
    """The documents of a file, and what is wrong with it as YAML."""
    reader = _Reader(text, path)
    try:
        return reader.documents(), reader.problems
    except _Refused:
        return [], reader.problems
