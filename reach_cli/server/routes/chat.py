"""Send a message to its agent, and look a turn up."""

from collections.abc import AsyncIterator
from typing import Annotated

from pydantic import BaseModel, Field
from starlette.responses import Response

from reach_cli.config.settings import Settings
from reach_cli.core import bounds
from reach_cli.core.errors import Invalid, NotFound, did_you_mean
from reach_cli.core.message import API_CHANNEL, File, Message
from reach_cli.core.results import Answer
from reach_cli.core.turn import Status, Turn
from reach_cli.gateway.callbacks import check_url
from reach_cli.server import turns
from reach_cli.server.endpoint import Call, endpoint
from reach_cli.server.hops import recognise_hop, speaker
from reach_cli.server.requests import Body, Id, JsonObject, Text, TraceId
from reach_cli.server.responses import problem, sse_event, sse_response


class Destination(Body):
    channel: Id
    to: Id = ""


class SentFile(BaseModel):
    """Other fields, such as a size, are ignored."""

    name: str | None = None
    media_type: str | None = None
    url: str | None = None
    data: str | None = Field(None, description="Base64.")


class ChatRequest(Body):
    message: Text
    session_id: Id | None = Field(None, description="A new session when absent.")
    user_id: Id | None = Field(None, description="Without it nothing outlasts the session.")
    tenant: Id | None = None
    caller: Id | None = None
    agent_id: Id | None = Field(None, description="Skips routing, as does `capability`.")
    capability: Id | None = None
    source: Id | None = Field(None, description="The channel that rules see; `api` when absent.")
    channel: Id | None = Field(None, description="The same as `source`, as `/v1/route` names it.")
    files: Annotated[tuple[SentFile | str, ...], Field(max_length=bounds.MESSAGE_FILES)] | None = (
        None
    )
    metadata: JsonObject | None = None
    stream: bool | None = Field(None, description="Answer with server-sent events.")
    background: bool | None = Field(None, description="Answer 202 as soon as it is stored.")
    callback_url: Annotated[str, Field(max_length=2048)] | None = None
    deliver_to: Destination | None = Field(
        None, description="Also send the answer there; the agent's `may_notify` must name it."
    )
    trace_id: TraceId | None = None
    hop_count: int | None = Field(None, description="Echoed by an agent that calls back.")


@endpoint("POST", "/v1/agent/chat", role="agent", answer=Answer)
async def chat(call: Call, body: ChatRequest) -> Response:
    """Route a message, call its agent and give the answer."""
    call.trace_id = body.trace_id or call.trace_id
    _check(call.gateway.registry.settings, body)
    recognise_hop(call, body.caller, body.hop_count)
    tenant, caller = speaker(call, body.tenant, body.caller)
    message = Message(
        body.message,
        session_id=body.session_id or "",
        user_id=body.user_id or "",
        tenant=tenant,
        caller=caller,
        channel=body.source or body.channel or API_CHANNEL,
        agent=body.agent_id,
        capability=body.capability,
        files=tuple(map(_file, body.files or ())),
        metadata=body.metadata or {},
        read_only=call.principal.read_only,
        callback_url=body.callback_url,
        reply_to=body.deliver_to.model_dump() if body.deliver_to else None,
    )
    if body.background:
        return turns.turn_response(await turns.background_turn(call, message))
    if not body.stream:
        return turns.turn_response(await turns.whole_turn(call, message))
    stream = await turns.streamed_turn(call, message)
    return (
        turns.turn_response(stream) if isinstance(stream, Turn) else sse_response(_events(stream))
    )


def _file(sent: SentFile | str) -> File:
    file = File(url=sent) if isinstance(sent, str) else File(**sent.model_dump())
    if not (file.url or file.data or file.name):
        raise Invalid("files: each needs a `url`, or its content as base64 in `data`")
    return file


def _check(settings: Settings, body: ChatRequest) -> None:
    if not (body.message.strip() or body.files or body.agent_id or body.capability):
        raise Invalid("message: it is empty", help="send some text, or `files`")
    if body.callback_url:
        check_url(settings.background.callbacks, body.callback_url)
    if body.background and body.stream:
        raise Invalid("stream: a background turn cannot be streamed", help="set only one of them")
    if body.deliver_to and (name := body.deliver_to.channel) not in settings.channels:
        raise Invalid(
            f'deliver_to: there is no channel "{name}"', help=did_you_mean(name, settings.channels)
        )


async def _events(stream: AsyncIterator[turns.StreamItem]) -> AsyncIterator[bytes]:
    async for kind, value in stream:
        if kind == "ping":
            yield b": ping\n\n"
        elif kind != "end":
            yield sse_event({"text": value}, kind)
        elif value.has_failed:
            details = problem(value.failure, value.trace_id, **turns.failure_fields(value))
            yield sse_event(details, "error")
        else:
            yield sse_event(value.result(), "done")


class TurnQuery(Body):
    wait: float = Field(0, ge=0, le=60, description="Seconds to wait for a pending turn's outcome.")


@endpoint("GET", "/v1/turns/{turn_id}", role="user", answer=Answer)
async def get_turn(call: Call, turn_id: str, query: TurnQuery) -> object:
    """A turn's answer, as it stands now."""
    turn = await call.gateway.turns.get(turn_id)
    if turn is None or not call.principal.may_read(turn.message.caller, turn.message.tenant):
        raise NotFound("there is no such turn", help="it may have expired, or be another caller's")
    if query.wait and turn.status is Status.PENDING:
        turn = await call.gateway.wait(turn_id, query.wait) or turn
    return turn.result()


ENDPOINTS = (chat, get_turn)
