"""Text and JSON with `{{ JMESPath }}` in them. What is filled in is never read as a template."""

import re
from collections.abc import Iterator
from typing import Any

import orjson

from reach_cli.core.bounds import REPLY_BYTES
from reach_cli.core.errors import Invalid
from reach_cli.core.expression import check_expression, evaluate

_SLOT = re.compile(r"\{\{((?:(?!\{\{).)*?)\}\}(?!\})", re.DOTALL)
_OR_NULL = re.compile(r"\|\|\s*`null`\s*$")
# In these the later parts look at the result of the first, and not at the root.
_CHAINS = (
    "subexpression",
    "index_expression",
    "projection",
    "value_projection",
    "filter_projection",
    "pipe",
)
_MEASURES = ("length", "contains", "starts_with", "ends_with", "sum", "min", "max")


def expressions_in(template: Any) -> Iterator[str]:
    if isinstance(template, str):
        yield from (slot.strip() for slot in _SLOT.findall(template))
    elif isinstance(template, dict | list):
        for part in template.values() if isinstance(template, dict) else template:
            yield from expressions_in(part)


def check_template(template: Any) -> Any:
    """The template itself, or a ValueError that says what is wrong with it."""
    for expression in expressions_in(template):
        check_expression(expression)
    return template


def roots_of(expression: str) -> set[str]:
    """The top-level keys that an expression looks at."""
    import jmespath

    def roots(node: dict[str, Any]) -> set[str]:
        if node["type"] == "field":
            return {node["value"]}
        if node["type"] in ("expref", "slice"):
            return set()
        parts = node["children"][:1] if node["type"] in _CHAINS else node["children"]
        return {root for part in parts for root in roots(part)}

    return roots(jmespath.compile(expression).parsed)


def only_selects(expression: str) -> bool:
    """Whether it picks and compares values, and builds none, which could grow without bound."""
    import jmespath

    def selects(node: Any) -> bool:
        if not isinstance(node, dict):
            return True
        if node["type"] == "function_expression" and node["value"] not in _MEASURES:
            return False
        return not node["type"].startswith("multi_select") and all(map(selects, node["children"]))

    return selects(jmespath.compile(expression).parsed)


def fill_text(template: str, data: Any) -> str:
    return _Filler(data).text(template)


def fill(template: Any, data: Any) -> Any:
    """A text that is one slot keeps its value's type. One that defaults to null drops its key."""
    return _Filler(data).filled(template)


class _Filler:
    """A slot with no value is an error: a refund without its amount may be a refund of it all."""

    def __init__(self, data: Any) -> None:
        self._data, self._size = data, 0

    def text(self, template: str) -> str:
        return _SLOT.sub(lambda slot: as_text(self._value(slot, may_be_null=False)), template)

    def filled(self, template: Any) -> Any:
        if isinstance(template, dict):
            parts = {name: self.filled(part) for name, part in template.items()}
            return {name: v for name, v in parts.items() if v is not None or template[name] is None}
        if isinstance(template, list):
            return [self.filled(part) for part in template]
        if not isinstance(template, str):
            return template
        slot = _SLOT.match(template)
        if slot and slot.end() == len(template):
            return self._value(slot, may_be_null=bool(_OR_NULL.search(slot[1])))
        return self.text(template)

    def _value(self, slot: re.Match[str], *, may_be_null: bool) -> Any:
        value = evaluate(expression := slot[1].strip(), self._data)
        if value is None and not may_be_null:
            raise Invalid(
                f"`{expression}` has no value",
                help="supply it, or give a default: {{ a.b || 'none' }}; to leave an argument out,"
                " {{ a.b || `null` }}",
            )
        self._size += len(as_text(value))
        if self._size > REPLY_BYTES:
            raise Invalid(f"what is filled in comes to more than {REPLY_BYTES:,} characters")
        return value


def as_text(value: Any) -> str:
    try:
        return value if isinstance(value, str) else orjson.dumps(value).decode()
    except orjson.JSONEncodeError as error:
        raise Invalid(f"a value cannot be written as JSON: {error}") from None
