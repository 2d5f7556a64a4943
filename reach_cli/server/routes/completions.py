"""reach as one model behind OpenAI's chat API."""

from collections.abc import AsyncIterator
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field
from starlette.responses import Response

from reach_cli.core.errors import Invalid, NotFound
from reach_cli.core.message import File, Message
from reach_cli.core.text import estimate_tokens
from reach_cli.core.turn import Failure, Turn
from reach_cli.server import turns
from reach_cli.server.endpoint import Call, endpoint
from reach_cli.server.hops import recognise_hop, speaker
from reach_cli.server.requests import Id, JsonObject, validated
from reach_cli.server.responses import json_response, problem_response, sse_event, sse_response

MODEL = "reach"


class ImageUrl(BaseModel):
    url: str


class Part(BaseModel):
    type: str
    text: str = ""
    image_url: ImageUrl | None = None


class ChatMessage(BaseModel):
    role: Literal["system", "developer", "user", "assistant", "tool", "function"]
    content: str | Annotated[list[Part], Field(fail_fast=True)] | None = None

    @property
    def text(self) -> str:
        if isinstance(self.content, list):
            return "\n".join(part.text for part in self.content if part.text)
        return self.content or ""

    @property
    def files(self) -> tuple[File, ...]:
        parts = self.content if isinstance(self.content, list) else ()
        return tuple(File(url=part.image_url.url) for part in parts if part.image_url)


class StreamOptions(BaseModel):
    include_usage: bool | None = None


class CompletionRequest(BaseModel):
    """Sampling settings, tools and system messages are ignored: each agent has its own."""

    model: str
    messages: list[ChatMessage] = Field(min_length=1, fail_fast=True)
    stream: bool | None = None
    stream_options: StreamOptions | None = None
    user: Id | None = None
    metadata: JsonObject | None = Field(None, description="May name `session_id` and `tenant`.")


class _Scope(BaseModel):
    session_id: Id = ""
    tenant: Id | None = None
    caller: Id | None = None


@endpoint("POST", "/v1/chat/completions", role="agent")
async def completions(call: Call, body: CompletionRequest) -> Response:
    """OpenAI's chat completions, for the model `reach`."""
    if body.model != MODEL:
        raise NotFound(f'there is no model "{body.model[:80]}"', help=f'use the model "{MODEL}"')
    *earlier, last = body.messages
    if last.role != "user":
        raise Invalid("messages: the last one must be the user's")
    scope = validated(_Scope, body.metadata or {})
    recognise_hop(call, scope.caller)
    tenant, caller = speaker(call, scope.tenant, scope.caller)
    history = [(each.role, each.text) for each in earlier if each.role in ("user", "assistant")]
    message = Message(
        last.text,
        session_id=scope.session_id,
        user_id=body.user or "",
        tenant=tenant,
        caller=caller,
        files=last.files,
        metadata=body.metadata or {},
        history=tuple(history[-2 * call.gateway.registry.settings.sessions.recent_turns :]),
        read_only=call.principal.read_only,
    )
    if not body.stream:
        return _whole(await turns.whole_turn(call, message, may_detach=False))
    stream = await turns.streamed_turn(call, message)
    if isinstance(stream, Turn):
        return _whole(stream)
    with_usage = bool(body.stream_options and body.stream_options.include_usage)
    return sse_response(_chunks(call, stream, with_usage))


def _head(call_id: str, kind: str, created: float) -> dict[str, Any]:
    return {"id": f"chatcmpl-{call_id}", "object": kind, "created": int(created), "model": MODEL}


def _usage(turn: Turn) -> dict[str, int]:
    """What the agents reported, or else an estimate."""
    sent = sum(event.get("input_tokens") or 0 for event in turn.events)
    got = sum(event.get("output_tokens") or 0 for event in turn.events)
    sent, got = sent or estimate_tokens(turn.message.text), got or estimate_tokens(turn.answer)
    return {"prompt_tokens": sent, "completion_tokens": got, "total_tokens": sent + got}


def _error(failure: Failure) -> dict[str, Any]:
    return {"message": failure.detail, "type": "server_error", "param": None, "code": failure.code}


def _whole(turn: Turn) -> Response:
    if (failure := turn.failure) and turn.has_failed:
        response = problem_response(
            failure, turn.trace_id, error=_error(failure), **turns.failure_fields(turn)
        )
        if turn.may_have_had_effects:
            # OpenAI's clients repeat a 5xx by default, and the agent may have acted on this one.
            response.headers["x-should-retry"] = "false"
        return response
    message = {"role": "assistant", "content": turn.answer}
    return json_response(
        _head(turn.turn_id, "chat.completion", turn.created_at)
        | {
            "choices": [{"index": 0, "message": message, "finish_reason": "stop"}],
            "usage": _usage(turn),
            "reach": turn.result(),
        }
    )


async def _chunks(
    call: Call, stream: AsyncIterator[turns.StreamItem], with_usage: bool
) -> AsyncIterator[bytes]:
    head = _head(call.trace_id, "chat.completion.chunk", call.gateway.services.clock.now())

    def chunk(delta: dict[str, str], finish_reason: str | None = None, **more: Any) -> bytes:
        choice = {"index": 0, "delta": delta, "finish_reason": finish_reason}
        return sse_event(head | {"choices": [choice], **more})

    yield chunk({"role": "assistant", "content": ""})
    async for kind, value in stream:
        if kind == "delta":
            yield chunk({"content": value})
        elif kind != "end":
            yield b": ping\n\n"
        elif value.has_failed:
            yield sse_event({"error": _error(value.failure), "trace_id": value.trace_id})
        else:
            yield chunk({}, "stop", reach=value.result())
            if with_usage:
                yield sse_event(head | {"choices": [], "usage": _usage(value)})
            yield b"data: [DONE]\n\n"


@endpoint("GET", "/v1/models", role="agent")
async def models(call: Call) -> object:
    """The one model, for clients that list them first."""
    model = {"id": MODEL, "object": "model", "created": 0, "owned_by": MODEL}
    return {"object": "list", "data": [model]}


ENDPOINTS = (completions, models)
