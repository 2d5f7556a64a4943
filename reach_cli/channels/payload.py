"""Reading a platform's JSON, whatever shape it turns out to have."""

from typing import Any

import orjson

from reach_cli.core.errors import BadRequest


def json_object(body: bytes | str) -> dict[str, Any]:
    try:
        value = orjson.loads(body)
    except orjson.JSONDecodeError as error:
        raise BadRequest(f"the body is not JSON: {error.msg}") from None
    if not isinstance(value, dict):
        raise BadRequest("the body is not a JSON object")
    return value


def at(value: Any, path: str) -> Any:
    for key in path.split("."):
        value = value.get(key) if isinstance(value, dict) else None
    return value


def text_at(value: Any, *paths: str) -> str:
    """The first text or whole number at one of the dotted paths, else nothing."""
    found = (at(value, path) for path in paths)
    return next((str(item) for item in found if type(item) in (str, int) and item != ""), "")


def list_at(value: Any, path: str) -> list[Any]:
    found = at(value, path)
    return found if isinstance(found, list) else []


def texts_at(value: Any, **paths: str) -> dict[str, str]:
    """Each name with the text at its path, if there is any."""
    return {name: text for name, path in paths.items() if (text := text_at(value, path))}
