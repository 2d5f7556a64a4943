"""Agents that speak A2A 1.0 or 0.3 over JSON-RPC."""

from dataclasses import dataclass, fields
from typing import Any
from weakref import WeakSet

from reach_cli.core.errors import CallFailed
from reach_cli.core.message import File
from reach_cli.core.nesting import too_deep
from reach_cli.core.reply import AgentRequest, Reply, TextSink
from reach_cli.resilience.http import Http
from reach_cli.resilience.response import parse_json
from reach_cli.transports import a2a_old
from reach_cli.transports.a2a_old import UNSUPPORTED
from reach_cli.transports.a2a_task import Progress, Result
from reach_cli.transports.shapes import excerpt, shaped, wrong_shape
from reach_cli.transports.target import Target, call_id

TASK_NOT_FOUND = -32001
_OTHER_VERSION = {-32600, -32601, -32009}
# With these the server turned the request away before its agent saw it.
_REFUSALS = {TASK_NOT_FOUND, UNSUPPORTED, -32005, -32700, *_OTHER_VERSION}
_SENT_ELSEWHERE = ("message", "files", "state", "_trace_context")
_speaks_old: WeakSet[Target] = WeakSet()


@dataclass
class _Fault:
    code: int
    message: str = ""


@dataclass
class _Envelope:
    result: Result | None = None
    error: _Fault | None = None


class _RpcError(CallFailed):
    def __init__(self, peer: str, fault: _Fault) -> None:
        cure = "`endpoint` must be the JSON-RPC URL from the agent's card"
        super().__init__(
            f"{peer} answered A2A error {fault.code}: {excerpt(fault.message)}",
            maybe_sent=fault.code not in _REFUSALS,
            help=cure if fault.code in _OTHER_VERSION else None,
        )
        self.rpc_code = fault.code


async def call(
    http: Http, target: Target, request: AgentRequest, on_text: TextSink | None
) -> Reply:
    task_id, old, switched = request.state.get("task_id"), target in _speaks_old, False
    while True:
        progress = Progress(target.peer, request.state.get("artifact_ids", ()), on_text)
        try:
            message = _message(request, task_id)
            await _send(http, target, request, message, progress, bool(on_text), old)
            (_speaks_old.add if old else _speaks_old.discard)(target)
            return progress.reply()
        except _RpcError as error:
            if progress.begun:
                error.maybe_sent = True
                raise
            if not switched and error.rpc_code in _OTHER_VERSION:
                old, switched = not old, True
            elif on_text and error.rpc_code == UNSUPPORTED:
                on_text = None  # The server does not stream.
            elif task_id and error.rpc_code in (TASK_NOT_FOUND, UNSUPPORTED):
                task_id = None  # The task that asked has ended since, or is forgotten.
            else:
                raise


async def _send(
    http: Http,
    target: Target,
    request: AgentRequest,
    message: dict[str, Any],
    progress: Progress,
    streamed: bool,
    old: bool,
) -> None:
    address, peer = target.address, target.peer
    headers = {**target.call_headers(request), "A2A-Version": "0.3" if old else "1.0"}
    method = "SendStreamingMessage" if streamed else "SendMessage"
    body = {
        "jsonrpc": "2.0",
        "id": 1,
        "method": a2a_old.METHODS[method] if old else method,
        "params": a2a_old.old_params(message) if old else {"message": message},
    }

    def hear(envelope: Any) -> None:
        if too_deep(envelope):
            raise wrong_shape(peer, "it is nested too deep")
        progress.add(_result(a2a_old.new_envelope(envelope) if old else envelope, peer))

    if not streamed:
        hear((await address.post(http, body, headers)).json())
        return
    async with address.stream(http, body, headers) as incoming:
        if not incoming.is_event_stream:
            hear((await incoming.whole()).json())
            return
        async for event in incoming.events():
            hear(parse_json(event.data, peer))
            if progress.settled:
                return
            if progress.working:
                incoming.allow(address.timeout)


def _result(value: Any, peer: str) -> Result:
    envelope = shaped(_Envelope, value, peer)
    if envelope.error:
        raise _RpcError(peer, envelope.error)
    if envelope.result is None or envelope.result == Result():
        raise wrong_shape(peer, '"result" has neither "task" nor "message"')
    return envelope.result


def _message(request: AgentRequest, task_id: str | None) -> dict[str, Any]:
    context = {
        part.name: getattr(request, part.name)
        for part in fields(request)
        if part.name not in _SENT_ELSEWHERE
    }
    return _present(
        messageId=call_id(request),
        role="ROLE_USER",
        parts=[{"text": request.message}, *map(_part, request.files)],
        contextId=request.state.get("context_id"),
        taskId=task_id,
        metadata={"reach": context},
    )


def _part(file: File) -> dict[str, Any]:
    content = {"raw": file.data} if file.data else {"url": file.url}
    return _present(**content, mediaType=file.media_type, filename=file.name)


def _present(**values: Any) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value}
