"""Checks what came over the wire, and names the field that is wrong."""

from functools import cache
from typing import Any, TypeVar

from pydantic import TypeAdapter, ValidationError

from reach_cli.core.errors import CallFailed
from reach_cli.core.secrets import redact

T = TypeVar("T")


class BadReply(CallFailed):
    code = "bad_reply"


@cache
def _adapter(shape: type) -> TypeAdapter[Any]:
    return TypeAdapter(shape)


def shaped(shape: type[T], value: Any, peer: str) -> T:
    if not isinstance(value, dict):
        raise wrong_shape(peer, "it should be a JSON object")
    try:
        checked: T = _adapter(shape).validate_python(value)  # type: ignore[arg-type]
    except ValidationError as error:
        first = error.errors()[0]
        name = ".".join(map(str, first["loc"]))
        problem = {
            "missing": "is missing",
            "dataclass_type": "should be an object",
            "dict_type": "should be an object",
            "tuple_type": "should be a list",
        }.get(first["type"], first["msg"].removeprefix("Input "))
        raise wrong_shape(peer, f'"{name}" {problem}') from None
    return checked


def wrong_shape(peer: str, problem: str) -> BadReply:
    return BadReply(
        f"{peer} gave a reply of the wrong shape: {problem}",
        help="see what an agent must answer in docs/agents.md",
    )


def cut_short(peer: str) -> CallFailed:
    return CallFailed(f"the stream from {peer} stopped before its end", passing=True)


def excerpt(said: object) -> str:
    """The other side's own words for an error, fit to be shown."""
    return " ".join(redact(str(said)).split())[:300]
