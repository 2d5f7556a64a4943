"""Text and JSON with `{{ JMESPath }}` in them. What is filled in is never read as a template."""

import re
from collections.abc import Iterator
from typing import Any

import orjson

from reach_cli.core.errors import Invalid
from reach_cli.core.expression import check_expression, evaluate

_SLOT = re.compile(r"\{\{((?:(?!\{\{).)*?)\}\}(?!\})", re.DOTALL)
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
    """A slot with no value is an error: a sentence with a hole in it may mislead."""

    def text(slot: re.Match[str]) -> str:
        value = evaluate(slot[1].strip(), data)
        if value is None:
            raise Invalid(
                f"`{slot[1].strip()}` has no value",
                help="supply it, or give the template a default: {{ a.b || 'none' }}",
            )
        return as_text(value)

    return _SLOT.sub(text, template)


def fill(template: Any, data: Any) -> Any:
    """A text that is one slot keeps its value's type, and with no value its key is left out."""
    if isinstance(template, dict):
        filled = {name: fill(part, data) for name, part in template.items()}
        return {name: v for name, v in filled.items() if v is not None or template[name] is None}
    if isinstance(template, list):
        return [fill(part, data) for part in template]
    if not isinstance(template, str):
        return template
    slot = _SLOT.match(template)
    if slot and slot.end() == len(template):
        return evaluate(slot[1].strip(), data)
    return fill_text(template, data)


def as_text(value: Any) -> str:
    try:
        return value if isinstance(value, str) else orjson.dumps(value).decode()
    except orjson.JSONEncodeError as error:
        raise Invalid(f"a value cannot be written as JSON: {error}") from None
