"""JSON answers, and errors as RFC 9457 problem details."""

import math
from collections.abc import AsyncIterator
from http import HTTPStatus
from typing import Any

import orjson
from pydantic import BaseModel
from starlette.responses import Response, StreamingResponse

from reach_cli.core.turn import Failure

PROBLEM_TYPE = "application/problem+json"


class FieldError(BaseModel):
    pointer: str
    detail: str


class Problem(BaseModel):
    """RFC 9457 problem details."""

    title: str
    status: int
    code: str
    detail: str
    help: str | None
    trace_id: str
    turn_id: str | None = None
    errors: list[FieldError] = []


def _plain(value: Any) -> Any:
    if isinstance(value, BaseModel):
        return value.model_dump(mode="json")
    raise TypeError(type(value).__name__)


def json_response(value: Any, status: int = 200, media_type: str = "application/json") -> Response:
    return Response(orjson.dumps(value, _plain), status, media_type=media_type)


def problem(failure: Failure, trace_id: str, **extensions: Any) -> dict[str, Any]:
    return {
        "type": "about:blank",
        "title": HTTPStatus(failure.status).phrase,
        "status": failure.status,
        "code": failure.code,
        "detail": failure.detail,
        "help": failure.help,
        "trace_id": trace_id,
        **extensions,
    }


def problem_response(failure: Failure, trace_id: str, **extensions: Any) -> Response:
    body = problem(failure, trace_id, **extensions)
    response = json_response(body, failure.status, PROBLEM_TYPE)
    if failure.retry_after is not None or failure.status in (429, 503):
        response.headers["retry-after"] = str(max(1, math.ceil(failure.retry_after or 0)))
    if failure.status == 401:
        response.headers["www-authenticate"] = "Bearer"
    return response


def sse_event(data: Any, name: str | None = None) -> bytes:
    head = f"event: {name}\n".encode() if name else b""
    return b"%sdata: %s\n\n" % (head, orjson.dumps(data))


def sse_response(events: AsyncIterator[bytes]) -> Response:
    headers = {"cache-control": "no-store", "x-accel-buffering": "no"}
    return StreamingResponse(events, media_type="text/event-stream", headers=headers)
