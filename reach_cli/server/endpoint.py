"""An API endpoint: a typed function, with its access check, its errors and its OpenAPI entry."""

import re
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from typing import Any, get_type_hints

from pydantic import BaseModel
from starlette.datastructures import QueryParams
from starlette.responses import Response
from starlette.types import Receive, Scope, Send
from starlette.websockets import WebSocket

from reach_cli.core.errors import Forbidden, ReachError, Unavailable
from reach_cli.core.logs import logger
from reach_cli.core.tasks import in_step
from reach_cli.core.trace_context import TraceContext
from reach_cli.core.turn import Failure, new_trace_id
from reach_cli.gateway.gateway import Gateway
from reach_cli.server.access import Principal, Standing, refuse_other_sites
from reach_cli.server.requests import InvalidFields, parse_json, read_body, validated
from reach_cli.server.responses import json_response, problem_response
from reach_cli.server.site import Site

_TRACE_ID = re.compile(r"[!-~]{1,128}")
_NOBODY = Principal("nobody", "agent", ())

Handler = Callable[..., Awaitable[Any]]


@dataclass(slots=True)
class Call:
    site: Site
    scope: Scope
    receive: Receive
    headers: Mapping[str, str]
    """By lower-case name."""
    trace_id: str
    made_trace_id: str | None
    """Set when the headers gave none."""
    principal: Principal = _NOBODY

    @property
    def starts_trace(self) -> bool:
        return self.trace_id == self.made_trace_id

    @property
    def gateway(self) -> Gateway:
        return self.site.gateway

    @property
    def query(self) -> QueryParams:
        return QueryParams(self.scope["query_string"])

    async def raw_body(self) -> bytes:
        return await read_body(self.scope, self.receive, self.headers.get("content-length"))


def trace_id_in(headers: Mapping[str, str], header: str) -> str | None:
    if (given := headers.get(header.lower())) and _TRACE_ID.fullmatch(given):
        return given
    context = TraceContext.received(headers)
    return context.trace_id if context else None


@dataclass
class Endpoint:
    method: str
    path: str
    handler: Handler
    role: Standing | None
    answer: Any
    body: type[BaseModel] | None
    query: type[BaseModel] | None

    @property
    def _changes_something(self) -> bool:
        """A lesser role's POST may only be a question, so its handler decides."""
        if self.method == "POST":
            return self.role in ("approver", "admin")
        return self.method in ("PUT", "PATCH", "DELETE")

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        site: Site = scope["site"]
        headers = {name.decode("latin-1"): v.decode("latin-1") for name, v in scope["headers"]}
        trace_header = site.gateway.registry.settings.safety.trace_id_header
        given = trace_id_in(headers, trace_header)
        trace_id = given or new_trace_id()
        call = Call(site, scope, receive, headers, trace_id, None if given else trace_id)
        try:
            result = await self._run(call, send)
            if self.method == "WEBSOCKET":
                return
            response = result if isinstance(result, Response) else json_response(result)
        except InvalidFields as error:
            response = problem_response(Failure.of(error), call.trace_id, errors=error.errors)
        except ReachError as error:
            response = problem_response(Failure.of(error), call.trace_id)
        except Exception:
            logger.exception("request_failed trace_id=%s", call.trace_id)
            fault = Failure(500, "error", "a fault in reach", "see the server's log")
            response = problem_response(fault, call.trace_id)
        response.raw_headers.append((trace_header.encode(), call.trace_id.encode()))
        await in_step()
        await response(scope, receive, send)

    async def _run(self, call: Call, send: Send) -> Any:
        arguments = dict(call.scope.get("path_params", ()))
        if self.role:
            call.principal = await call.site.keyring.identify(call.headers, call.gateway)
            if not call.principal.is_at_least(self.role):
                raise Forbidden(
                    f'this call needs the role "{self.role}", not "{call.principal.role}"',
                    help="use a key with that `role`",
                )
            if call.principal.read_only and self._changes_something:
                raise Forbidden("this key is read-only", help="use one without `read_only`")
            if call.site.draining and self.method == "POST" and not call.principal.hop_of:
                raise Unavailable("the server is shutting down", retry_after=1)
        elif call.site.keyring.is_open:
            refuse_other_sites(call.headers)
        if self.body:
            arguments["body"] = validated(self.body, parse_json(await call.raw_body()))
        if self.query:
            arguments["query"] = validated(self.query, dict(call.query))
        if self.method == "WEBSOCKET":
            arguments["socket"] = WebSocket(call.scope, call.receive, send)
        await in_step()
        return await self.handler(call, **arguments)


def endpoint(
    method: str, path: str, *, role: Standing | None, answer: Any = None
) -> Callable[[Handler], Endpoint]:
    """Declares `async def handler(call, *path_parameters, body: Model, query: Model)`.

    `role` is the least that may call it; None is anybody. The handler gives a Response or a value
    for JSON, which `answer` describes, and its docstring is the summary. With the method
    WEBSOCKET it also takes `socket`, and raises only before accepting it.
    """

    def declare(handler: Handler) -> Endpoint:
        hints = get_type_hints(handler)
        return Endpoint(method, path, handler, role, answer, hints.get("body"), hints.get("query"))

    return declare
