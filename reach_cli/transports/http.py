"""Agents that speak reach's own JSON."""

from typing import Any

import orjson

from reach_cli.core.bounds import JSON_DEPTH
from reach_cli.core.errors import CallFailed
from reach_cli.core.nesting import too_deep
from reach_cli.core.reply import AgentRequest, Reply, TextSink
from reach_cli.resilience.http import Http, Incoming
from reach_cli.resilience.response import parse_json
from reach_cli.transports.address import Address
from reach_cli.transports.shapes import cut_short, excerpt, shaped, wrong_shape
from reach_cli.transports.target import Target

_IN_PLACE_OF_TEXT = ("handoff", "actions", "attachments", "plan")
_RECORDS = ("handoff", "actions", "attachments", "usage")


async def call(
    http: Http, target: Target, request: AgentRequest, on_text: TextSink | None
) -> Reply:
    address, headers = target.address, target.call_headers(request)
    if on_text is None:
        return read_reply(await address.post(http, request, headers), address.peer)
    async with address.stream(http, request, headers) as incoming:
        if incoming.is_event_stream:
            return await _streamed(incoming, address, on_text)
        return read_reply((await incoming.whole()).json(), address.peer)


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


async def _streamed(incoming: Incoming, address: Address, on_text: TextSink) -> Reply:
    peer = address.peer
    pieces: list[str] = []
    async for event in incoming.events():
        if event.name == "error":
            raise CallFailed(f"{peer} reported an error: {excerpt(event.data)}")
        if event.name == "done" or event.data == "[DONE]":
            rest = {} if event.data == "[DONE]" else parse_json(event.data, peer)
            if isinstance(rest, dict) and rest.get("reply_text") is None:
                rest["reply_text"] = "".join(pieces)
            return read_reply(rest, peer)
        if event.name in ("delta", "message"):
            data = parse_json(event.data, peer)
            piece = data.get("text") if isinstance(data, dict) else None
            if not isinstance(piece, str):
                raise wrong_shape(peer, 'a "delta" event has no "text"')
            if piece:
                incoming.allow(address.timeout)
                pieces.append(piece)
                on_text(piece)
    raise cut_short(peer)


def _without_nulls(value: Any) -> Any:
    """Typed languages write null for every field that they did not set."""
    if isinstance(value, list):
        return [_without_nulls(item) for item in value]
    if isinstance(value, dict):
        return {name: item for name, item in value.items() if item is not None}
    return value
