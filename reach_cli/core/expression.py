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

    try:
        return jmespath.search(expression, data)
    except (ValueError, TypeError) as error:
        # The library's own words would quote the data, which may be anyone's.
        function = getattr(error, "function_name", None)
        cause = f"{function}() got the wrong kind of value" if function else "wrong types or names"
        raise Invalid(f"`{expression}` cannot be worked out: {cause}") from None


def holds(expression: str, data: Any) -> bool:
    """False for null, false, 0, and empty text, lists and objects."""
    return bool(evaluate(expression, data))
