"""JMESPath, in which users pick values out of JSON and state conditions."""

from typing import Any

from reach_cli.core.errors import Invalid

_READS_ITS_LEFT = {
    "comparator",
    "filter_projection",
    "flatten",
    "index_expression",
    "projection",
    "subexpression",
    "value_projection",
}


def check_expression(expression: str) -> str:
    """The expression itself, or a ValueError that says what is wrong with it."""
    import jmespath

    try:
        tree = jmespath.compile(expression).parsed
    except (ValueError, RecursionError):
        raise ValueError(
            f"`{expression}` is not valid JMESPath; write text as 'text', a number as `5`, "
            'and a key that is not a plain English word as "key"'
        ) from None
    if _negates_too_little(tree):
        raise ValueError(
            f"`!` takes only the first name after it in `{expression}`; "
            "put all that it negates in parentheses: !(a.b)"
        )
    return expression


def _negates_too_little(node: Any) -> bool:
    """`!a.b` parses as `(!a).b`, which is null whatever the data."""
    children = [child for child in node["children"] if isinstance(child, dict)]
    if children and children[0]["type"] == "not_expression" and node["type"] in _READS_ITS_LEFT:
        return True
    return any(map(_negates_too_little, children))


def evaluate(expression: str, data: Any) -> Any:
    import jmespath

    return _value(expression, jmespath.compile(expression).parsed, data)


def holds(expression: str, data: Any) -> bool:
    """False for null, false, 0, and empty text, lists and objects.

    Raises Invalid for `a > b` where one has no value. JMESPath would say no, and an amount that is
    missing would then pass for a small one.
    """
    import jmespath

    def strictly(node: Any) -> Any:
        kind, parts = node["type"], node["children"]
        if kind == "not_expression":
            return not _is_true(strictly(parts[0]))
        if kind in ("and_expression", "or_expression"):
            first = strictly(parts[0])
            return strictly(parts[1]) if _is_true(first) == (kind == "and_expression") else first
        value = _value(expression, node, data)
        if value is None and kind == "comparator":
            raise Invalid(
                f"`{expression}` compares something that is missing or is not a number",
                help="if it may be missing, say so: a.b && a.b > `5`",
            )
        return value

    return bool(strictly(jmespath.compile(expression).parsed))


def _is_true(value: Any) -> bool:
    """As JMESPath's `&&`, `||` and `!` see it, for which 0 is true."""
    return bool(value) or type(value) in (int, float)


def _value(expression: str, node: Any, data: Any) -> Any:
    from jmespath.visitor import TreeInterpreter

    try:
        return TreeInterpreter().visit(node, data)
    except (ValueError, TypeError, OverflowError) as error:
        # The library's own words would quote the data, which may be anyone's.
        function = getattr(error, "function_name", None)
        cause = f"{function}() got the wrong kind of value" if function else "wrong types or names"
        raise Invalid(f"`{expression}` cannot be worked out: {cause}") from None
