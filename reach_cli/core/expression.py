"""JMESPath, in which users pick values out of JSON and state conditions."""

from typing import Any

from reach_cli.core.errors import Invalid


def check_expression(expression: str) -> str:
    """The expression itself, or a ValueError that says what is wrong with it."""
    import jmespath

    try:
        jmespath.compile(expression)
    except (ValueError, RecursionError):
        raise ValueError(
            f"`{expression}` is not valid JMESPath; write text as 'text', a number as `5`, "
            'and a key that is not a plain English word as "key"'
        ) from None
    return expression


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
