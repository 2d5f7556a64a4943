"""Agents that speak A2A 1.0 over JSON-RPC."""

from dataclasses import dataclass, fields
from typing import Any

from reach_cli.core.errors import CallFailed
from reach_cli.core.message import File
from reach_cli.core.reply import AgentRequest, Reply, TextSink
from reach_cli.resilience.http import Http
from reach_cli.resilience.response import parse_json
from reach_cli.transports.a2a_task import Progress, Result
from reach_cli.transports.shapes import excerpt, shaped, wrong_shape
from reach_cli.transports.target import Target, call_id

TASK_NOT_FOUND = -32001
UNSUPPORTED = -32004
UNKNOWN_METHOD = -32601
WRONG_VERSION = -32009
# With these the server turned the request away before its agent saw it.
_REFUSALS = {TASK_NOT_FOUND, UNSUPPORTED, UNKNOWN_METHOD, WRONG_VERSION, -32005, -32600, -32700}
_IN_THE_MESSAGE = ("message", "files", "state")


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
        old = fault.code in (UNKNOWN_METHOD, WRONG_VERSION)
        super().__init__(
            f"{peer} answered A2A error {fault.code}: {excerpt(fault.message)}",
            maybe_sent=fault.code not in _REFUSALS,
            help="reach speaks A2A 1.0 over JSON-RPC; upgrade the agent's SDK" if old else None,
        )
        self.rpc_code = fault.code


async def call(
    http: Http, target: Target, request: AgentRequest, on_text: TextSink | None
) -> Reply:
    task_id = request.state.get("task_id")
    while True:
        progress = Progress(target.peer, request.state.get("artifact_ids", ()), on_text)
        try:
            await _send(http, target, request, task_id, progress, streamed=on_text is not None)
            return progress.reply()
        except _RpcError as error:
            if progress.begun:
                error.maybe_sent = True
                raise
            if on_text and error.rpc_code == UNSUPPORTED:
                on_text = None  # The server does not stream.
            elif task_id and error.rpc_code in (TASK_NOT_FOUND, UNSUPPORTED):
                task_id = None  # The task that asked has ended since, or is forgotten.
            else:
                raise


async def _send(
    http: Http,
    target: Target,
    request: AgentRequest,
    task_id: str | None,
    progress: Progress,
    *,
    streamed: bool,
) -> None:
    address, peer = target.address, target.peer
    headers = {**target.call_headers(request), "A2A-Version": "1.0"}
    body = {
        "jsonrpc": "2.0",
        "id": 1,
        "method": "SendStreamingMessage" if streamed else "SendMessage",
        "params": {"message": _message(request, task_id)},
    }
    if not streamed:
        progress.add(_result(await address.post(http, body, headers), peer))
        return
    async with address.stream(http, body, headers) as incoming:
        if not incoming.is_event_stream:
            progress.add(_result((await incoming.whole()).json(), peer))
            return
        async for event in incoming.events():
            progress.add(_result(parse_json(event.data, peer), peer))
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
        if part.name not in _IN_THE_MESSAGE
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
