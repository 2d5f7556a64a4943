"""Agents that speak reach's own JSON."""

from typing import Any

import orjson

from reach_cli.core.bounds import JSON_DEPTH
from reach_cli.core.errors import CallFailed
from reach_cli.core.nesting import too_deep
from reach_cli.core.reply import AgentRequest, Reply, TextSink
from reach_cli.core.sse import Event, EventParser
from reach_cli.resilience.http import Http
from reach_cli.resilience.response import Response, parse_json
from reach_cli.transports.shapes import cut_short, excerpt, shaped, wrong_shape
from reach_cli.transports.target import Target

_IN_PLACE_OF_TEXT = ("handoff", "actions", "attachments", "plan")
_RECORDS = ("handoff", "actions", "attachments", "usage")


async def call(
    http: Http, target: Target, request: AgentRequest, on_text: TextSink | None
) -> Reply:
    address, headers = target.address, target.call_headers(request)
    if on_text is None:
        return _whole(await address.post(http, request, headers))
    async with address.stream(http, request, headers) as incoming:
        if not incoming.is_event_stream:
            return _whole(await incoming.whole())

        def pass_on(piece: str) -> None:
            incoming.allow(address.timeout)
            on_text(piece)

        stream = _Stream(address.peer, pass_on)
        async for event in incoming.events():
            if reply := stream.hear(event):
                return reply
    raise cut_short(address.peer)


def _whole(response: Response) -> Reply:
    if not response.headers.get("Content-Type", "").startswith("text/event-stream"):
        return read_reply(response.json(), response.peer)
    stream = _Stream(response.peer)
    for event in EventParser().feed(response.body):
        if reply := stream.hear(event):
            return reply
    raise cut_short(response.peer)


def read_reply(body: Any, peer: str) -> Reply:
    if not isinstance(body, dict):
        raise wrong_shape(peer, 'it should be a JSON object with "reply_text"')
    if len(body) == 1 and isinstance(text := body.get("reply_text"), str):
        return Reply(text)
    if body.get("reply_text") is None and not any(map(body.get, _IN_PLACE_OF_TEXT)):
        found = excerpt(orjson.dumps(list(body)[:10]).decode())
        raise wrong_shape(peer, f'"reply_text" is missing; its keys are {found}')
    if too_deep(body):
        raise wrong_shape(peer, f"it is nested more than {JSON_DEPTH} deep")
    fields = _without_nulls(body)
    fields.update({name: _without_nulls(fields[name]) for name in _RECORDS if name in fields})
    return shaped(Reply, fields, peer)


class _Stream:
    def __init__(self, peer: str, on_text: TextSink | None = None) -> None:
        self._peer = peer
        self._on_text = on_text
        self._pieces: list[str] = []

    def hear(self, event: Event) -> Reply | None:
        """Gives the reply once it is complete."""
        peer = self._peer
        if event.name == "error":
            raise CallFailed(f"{peer} reported an error: {excerpt(event.data)}")
        if event.name == "done" or event.data == "[DONE]":
            rest = {} if event.data in ("[DONE]", "") else parse_json(event.data, peer)
            if isinstance(rest, dict) and rest.get("reply_text") is None:
                rest["reply_text"] = "".join(self._pieces)
            return read_reply(rest, peer)
        if event.name in ("delta", "message"):
            data = parse_json(event.data, peer)
            piece = data.get("text") if isinstance(data, dict) else None
            if not isinstance(piece, str):
                raise wrong_shape(peer, 'a "delta" event has no "text"')
            self._pieces.append(piece)
            if piece and self._on_text:
                self._on_text(piece)
        return None


def _without_nulls(value: Any) -> Any:
    """Typed languages write null for every field that they did not set."""
    if isinstance(value, list):
        return [_without_nulls(item) for item in value]
    if isinstance(value, dict):
        return {name: item for name, item in value.items() if item is not None}
    return value
