"""Reads what a client sent, within the limits, and says which field is wrong."""

import asyncio
from typing import Annotated, Any, TypeVar

import orjson
from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError
from starlette.types import Receive, Scope

from reach_cli.core import bounds
from reach_cli.core.errors import BadRequest, Invalid, ReachError, TooLarge, did_you_mean
from reach_cli.core.nesting import too_deep

M = TypeVar("M", bound=BaseModel)


def _shallow(value: Any) -> Any:
    if too_deep(value):
        raise ValueError(f"nested more than {bounds.JSON_DEPTH} levels deep")
    return value


Id = Annotated[str, Field(max_length=bounds.ID_CHARACTERS, pattern=r"^[^\x00-\x1f\x7f]*$")]
TraceId = Annotated[str, Field(max_length=128, pattern=r"^[!-~]*$")]
Text = Annotated[str, Field(strict=True)]
JsonObject = Annotated[dict[str, Any], AfterValidator(_shallow)]


class Body(BaseModel):
    """An unknown field is refused: a misspelt `user_id` would otherwise pass for none."""

    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)


class TooSlow(ReachError):
    status, code = 408, "too_slow"


class InvalidFields(Invalid):
    def __init__(self, kind: type[BaseModel], error: ValidationError) -> None:
        self.errors = []
        for detail in error.errors(include_url=False, include_input=False)[:20]:
            message, path = detail["msg"], [str(step)[:80] for step in detail["loc"]]
            if detail["type"] == "extra_forbidden":
                message = (
                    f"unknown field; {did_you_mean(path[-1], kind.model_fields) or 'remove it'}"
                )
            self.errors.append({"pointer": "/".join(["#", *path]), "detail": message})
        super().__init__(
            "; ".join(f"{e['pointer'][2:] or 'body'}: {e['detail']}" for e in self.errors),
            help="the fields are described at /openapi.json",
        )


async def read_body(scope: Scope, receive: Receive, declared_length: str | None) -> bytes:
    reading = _read(receive, int(declared_length or 0))
    if scope.get("has_arrived"):  # Most have, and need no timer.
        return await reading
    try:
        return await asyncio.wait_for(reading, bounds.REQUEST_SECONDS)
    except TimeoutError:
        raise TooSlow(f"the body did not arrive within {bounds.REQUEST_SECONDS} s") from None


async def _read(receive: Receive, declared: int) -> bytes:
    chunks: list[bytes] = []
    received = 0
    while max(declared, received) <= bounds.REQUEST_BYTES:
        message = await receive()
        if message["type"] != "http.request":
            raise BadRequest("the client left before its request was complete")
        chunks.append(message.get("body", b""))
        received += len(chunks[-1])
        if not message.get("more_body") and received <= bounds.REQUEST_BYTES:
            return b"".join(chunks)
    raise TooLarge(
        f"the body is larger than {bounds.REQUEST_BYTES // bounds.MIB} MiB",
        help="send large files by `url`",
    )


def parse_json(body: bytes) -> Any:
    try:
        return orjson.loads(body.removeprefix(b"\xef\xbb\xbf") or b"{}")
    except orjson.JSONDecodeError as error:
        raise BadRequest(f"the body is not JSON: {error}", help="send UTF-8 JSON") from None


def validated(kind: type[M], value: Any) -> M:
    try:
        return kind.model_validate(value)
    except ValidationError as error:
        raise InvalidFields(kind, error) from None
