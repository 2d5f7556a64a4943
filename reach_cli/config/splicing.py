"""Finds where an edit goes in YAML text, and writes it in the style of what stands there."""

import re
from collections.abc import Sequence
from itertools import accumulate
from typing import Any

import yaml

from reach_cli.config.document import LOADER
from reach_cli.config.slips import split_lines
from reach_cli.config.values import NULLS
from reach_cli.config.writing import block, inline, nests

_WIDEST_LINE = 100
_REST_OF_LINE = re.compile("[^\r\n]*")


class Splicer:
    """Makes one edit to text that `read_yaml` accepts."""

    def __init__(self, text: str, document: int) -> None:
        self._text = text
        self._newline = match[0] if (match := re.search("\r\n?|\n", text)) else "\n"
        self._line_starts = [0, *accumulate(map(len, split_lines(text))), len(text)]
        roots = [root for root in yaml.compose_all(text, Loader=LOADER) if not _is_null(root)]
        self._root: Any = roots[document] if roots else None

    def set(self, path: Sequence[str | int], value: Any) -> str:
        parent, key, node, rest = self._descend(path)
        for step in reversed(rest):
            value = {step: value}
        if node is None:
            ends_open = self._text and not self._text.endswith(("\n", "\r"))
            lines = ["", *block(value), ""] if ends_open else [*block(value), ""]
            return self._text + self._newline.join(lines)
        if rest and isinstance(node, yaml.MappingNode):
            return self._extend(node, value)
        return self._replace(parent, key, node, value)

    def append(self, path: Sequence[str | int], items: list[Any]) -> str:
        _, _, node, rest = self._descend(path)
        if rest or _is_null(node):
            return self.set(path, items)
        if isinstance(node, yaml.SequenceNode):
            return self._extend(node, items) if node.value else self.set(path, items)
        return self.set(path, [node.value, *items])

    def _descend(self, path: Sequence[str | int]) -> tuple[Any, Any, Any, Sequence[str | int]]:
        """The deepest node on the path, with its parent and key, and the steps left over."""
        parent: Any = None
        key, node = None, self._root
        for depth, step in enumerate(path):
            if isinstance(node, yaml.SequenceNode) and isinstance(step, int):
                parent, key, node = node, None, node.value[step]
                continue
            pairs = node.value if isinstance(node, yaml.MappingNode) else ()
            pair = next((pair for pair in pairs if pair[0].value == step), None)
            if pair is None:
                return parent, key, node, path[depth:]
            parent, (key, node) = node, pair
        return parent, key, node, ()

    def _replace(self, parent: Any, key: Any, node: Any, value: Any) -> str:
        in_brackets = parent is None or bool(parent.flow_style)
        start, end = self._offset(node.start_mark), self._end(node)
        on_one_line = inline(value, in_brackets=in_brackets)
        if key is None:
            if in_brackets or not nests(value):
                return self._splice(start, end, on_one_line if start < end else f" {on_one_line}")
            first, *others = block(value, node.start_mark.column)
            return self._splice(start, end, first.lstrip(" "), others)
        after_key = self._offset(key.end_mark)
        colon = self._text.find(":", after_key) + 1
        if in_brackets and (colon == 0 or colon > start):
            return self._splice(after_key, after_key, f": {on_one_line}")
        stays_in_brackets = getattr(node, "flow_style", False) and len(on_one_line) < _WIDEST_LINE
        is_below = node.start_mark.line > key.end_mark.line and not _is_null(node)
        if in_brackets or not nests(value) or (stays_in_brackets and node.value):
            is_block = isinstance(node, yaml.CollectionNode) and not node.flow_style
            if start == end or is_block:
                return self._splice(colon, max(end, colon), f" {on_one_line}")
            return self._splice(start, end, on_one_line)
        indent = key.start_mark.column + 2
        if not is_below:
            return self._splice(colon, max(end, colon), "", block(value, indent))
        is_block_list = isinstance(node, yaml.SequenceNode) and not node.flow_style
        if is_block_list and isinstance(value, list | tuple):
            return self._splice(*self._lines_of(node), self._relisted(node, value))
        return self._splice(*self._lines_of(node), self._newline.join(block(value, indent)))

    def _relisted(self, old: Any, items: Sequence[Any]) -> str:
        """A new list, in which the items that stay keep their text and the comments above it."""
        kept: dict[str, list[str]] = {}
        start = self._lines_of(old)[0]
        for node in old.value:
            end = self._line_end(self._end(node))
            kept.setdefault(_gist(node), []).append(self._text[start:end].lstrip("\r\n"))
            start = end
        written = []
        for item in items:
            same = kept.get(_gist(yaml.compose(inline(item), Loader=LOADER)))
            written += [same.pop(0)] if same else block([item], self._dash_column(old))
        return self._newline.join(written)

    def _extend(self, node: Any, more: Any) -> str:
        """Add items to a list, or keys to a mapping."""
        children = _children(node)
        if not node.flow_style:
            is_list = isinstance(node, yaml.SequenceNode)
            column = self._dash_column(node) if is_list else children[0].start_mark.column
            end = self._end(node)
            return self._splice(end, end, "", block(more, column))
        if not children:
            closing = self._end(node) - 1
            return self._splice(closing, closing, inline(more)[1:-1])
        end = self._end(children[-1])
        if isinstance(more, dict):
            return self._splice(end, end, f", {inline(more)[1:-1]}")
        column, used, added = children[0].start_mark.column, children[-1].end_mark.column, ""
        for text in (inline(item, in_brackets=True) for item in more):
            wraps = used + len(text) + 2 >= _WIDEST_LINE
            added += f",{self._newline}{' ' * column}{text}" if wraps else f", {text}"
            used = len(text) + (column if wraps else used + 2)
        return self._splice(end, end, added)

    def _splice(self, start: int, end: int, new: str, below: Sequence[str] = ()) -> str:
        """Replace a span, and add lines below the one that it ends on, after any comment."""
        line_end = self._line_end(end)
        added = "".join(self._newline + line for line in below)
        return self._text[:start] + new + self._text[end:line_end] + added + self._text[line_end:]

    def _offset(self, mark: Any) -> int:
        return int(self._line_starts[mark.line] + mark.column)

    def _end(self, node: Any) -> int:
        """Where a node's own text ends. The parser's mark takes in the comments that follow."""
        while isinstance(node, yaml.CollectionNode) and not node.flow_style:
            # An alias is its anchor's node, which stands earlier.
            node = max(_children(node), key=lambda child: self._offset(child.end_mark))
        start, end = self._offset(node.start_mark), self._offset(node.end_mark)
        return start + len(self._text[start:end].rstrip(" \r\n"))

    def _line_end(self, offset: int) -> int:
        match = _REST_OF_LINE.match(self._text, offset)
        return match.end() if match else offset

    def _lines_of(self, node: Any) -> tuple[int, int]:
        """The span of the lines that a node fills, with the comments right above it."""
        line = node.start_mark.line
        while self._text[slice(*self._line_starts[line - 1 : line + 1])].lstrip().startswith("#"):
            line -= 1
        return self._line_starts[line], self._line_end(self._end(node))

    def _dash_column(self, node: Any) -> int:
        first = self._offset(node.value[0].start_mark)
        dash = max(self._text.rfind("-", 0, first), 0)
        return dash - max(self._text.rfind(end, 0, dash) for end in "\r\n") - 1


def _is_null(node: Any) -> bool:
    return isinstance(node, yaml.ScalarNode) and not node.style and node.value in NULLS


def _children(node: Any) -> list[Any]:
    if isinstance(node, yaml.MappingNode):
        return [child for pair in node.value for child in pair]
    return list(node.value)


def _gist(node: Any) -> str:
    """What a node says, whatever its style and the order of its keys."""
    if isinstance(node, yaml.ScalarNode):
        return repr(node.value)
    if isinstance(node, yaml.SequenceNode):
        return f"[{','.join(map(_gist, node.value))}]"
    return f"{{{','.join(sorted(f'{_gist(key)}:{_gist(value)}' for key, value in node.value))}}}"
