"""A language model behind OpenAI's chat completions, or any endpoint that copies them."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any
from urllib.parse import urlsplit

from reach_cli.config.model import ModelSettings
from reach_cli.core.chat_model import Completion, ToolCall
from reach_cli.core.errors import CallFailed, ReachError
from reach_cli.core.message import scope_key
from reach_cli.core.reply import TextSink, Usage
from reach_cli.core.secrets import Secret
from reach_cli.resilience.health import Down, note_failure
from reach_cli.resilience.http import Http, Incoming
from reach_cli.resilience.outbound import Outbound
from reach_cli.resilience.response import BadStatus, parse_json
from reach_cli.transports.address import Address
from reach_cli.transports.shapes import cut_short, excerpt, shaped, wrong_shape

OPENAI_BASE = "https://api.openai.com/v1"

Messages = Sequence[Mapping[str, Any]]


@dataclass
class _Function:
    name: str | None = None
    arguments: str | None = None


@dataclass
class _Call:
    index: int | None = None
    id: str | None = None
    function: _Function = field(default_factory=_Function)


@dataclass
class _Said:
    content: str | None = None
    refusal: str | None = None
    reasoning_content: str | None = None
    tool_calls: list[_Call] | None = None


@dataclass
class _Choice:
    message: _Said | None = None
    delta: _Said | None = None
    finish_reason: str | None = None


@dataclass
class _Tokens:
    prompt_tokens: int | None = None
    completion_tokens: int | None = None


@dataclass
class _Body:
    choices: list[_Choice] | None = None
    usage: _Tokens | None = None
    error: Any = None


class _Gathered:
    """A completion, put together from one body or from many chunks."""

    def __init__(self, peer: str, on_text: TextSink | None = None) -> None:
        self._peer = peer
        self._on_text = on_text
        self._pieces: list[str] = []
        self._calls: dict[int, ToolCall] = {}
        self._usage: Usage | None = None
        self.finish_reason: str | None = None

    def add(self, value: Any) -> bool:
        """Gives whether the model made headway."""
        body = shaped(_Body, value, self._peer)
        if body.error:
            raise CallFailed(f"{self._peer} reported an error: {_words(body.error)}", passing=True)
        if body.usage:
            self._usage = Usage(body.usage.prompt_tokens or 0, body.usage.completion_tokens or 0)
        choice = body.choices[0] if body.choices else _Choice()
        self.finish_reason = choice.finish_reason or self.finish_reason
        said = choice.delta or choice.message or _Said()
        if piece := said.content or said.refusal:
            self._pieces.append(piece)
            if self._on_text:
                self._on_text(piece)
        for call in said.tool_calls or ():
            # Only a stream numbers its calls; there the arguments come in pieces.
            index = call.index if choice.delta and call.index is not None else len(self._calls)
            before = self._calls.get(index, ToolCall(f"call_{index}", "", ""))
            self._calls[index] = ToolCall(
                call.id or before.id,
                call.function.name or before.name,
                before.arguments + (call.function.arguments or ""),
            )
        return bool(piece or said.tool_calls or said.reasoning_content)

    def completion(self) -> Completion:
        if not self._pieces and not self._calls:
            why = f" (finish_reason: {excerpt(self.finish_reason)})" if self.finish_reason else ""
            raise wrong_shape(self._peer, f'"choices.0.message.content" is missing or empty{why}')
        return Completion("".join(self._pieces), tuple(self._calls.values()), self._usage)


async def complete(
    http: Http,
    address: Address,
    parameters: Mapping[str, Any],
    messages: Messages,
    tools: Messages = (),
    on_text: TextSink | None = None,
    headers: Mapping[str, str] | None = None,
) -> Completion:
    """One attempt. `parameters` holds the model's name."""
    body = {**parameters, "messages": messages, **({"tools": tools} if tools else {})}
    gathered = _Gathered(address.peer, on_text)
    try:
        if on_text is None:
            gathered.add((await address.post(http, body, headers or {})).json())
        else:
            body |= {"stream": True, "stream_options": {"include_usage": True}}
            async with address.stream(http, body, headers or {}) as incoming:
                await _read_stream(incoming, address, gathered)
    except BadStatus as error:
        _explain(error)
        raise
    return gathered.completion()


async def _read_stream(incoming: Incoming, address: Address, gathered: _Gathered) -> None:
    if not incoming.is_event_stream:
        gathered.add((await incoming.whole()).json())
        return
    async for event in incoming.events():
        if event.data == "[DONE]":
            return
        if gathered.add(parse_json(event.data, address.peer)):
            incoming.allow(address.timeout)
    if gathered.finish_reason is None:
        raise cut_short(address.peer)


def _explain(error: BadStatus) -> None:
    response = error.response
    if response.status == 401:
        error.help = "check its `api_key`"  # The provider's words would quote part of the key.
        return
    with suppress(CallFailed, LookupError, TypeError):
        detail = response.json()["error"]
        error.message += f": {_words(detail)}"
        error.passing = error.passing and detail["code"] != "insufficient_quota"


def _words(error: Any) -> str:
    return excerpt(error.get("message", error) if isinstance(error, dict) else error)


def completions_url(base: str) -> str:
    parts = urlsplit(base)
    path = parts.path.rstrip("/").removesuffix("/chat/completions")
    return parts._replace(path=f"{path}/chat/completions").geturl()


def key_for(base: str, declared: Secret | None) -> Secret | None:
    """OPENAI_API_KEY goes to OpenAI alone."""
    at_openai = base.startswith("https://api.openai.com/")
    return declared or (Secret("${OPENAI_API_KEY}") if at_openai else None)


def bearer(key: str) -> dict[str, str]:
    return {"Authorization": f"Bearer {key.strip()}"}


class OpenAIModel:
    """For the router and summaries, which can do without it: one attempt, none while down."""

    def __init__(self, outbound: Outbound, settings: ModelSettings) -> None:
        self._outbound = outbound
        self._settings = settings

    @cached_property
    def _address(self) -> Address:
        settings, seconds = self._settings, self._settings.timeout_ms / 1000
        base = settings.api_base.get() if settings.api_base else OPENAI_BASE
        key = key_for(base, settings.api_key)
        headers = bearer(key.get()) if key else {}
        peer = f'model "{settings.model.get()}"'
        return Address(peer, completions_url(base), headers, *[seconds] * 3)

    async def complete(self, messages: Messages) -> Completion:
        try:
            address = self._address
        except ReachError as error:
            raise CallFailed(
                error.message, maybe_sent=False, help=error.help, place=error.place
            ) from None
        http, health = self._outbound.http, self._outbound.health
        key = f"model:{scope_key(address.peer, address.url)}"
        if wait := health.admit(key):
            raise Down(address.peer, wait)
        parameters = {"model": self._settings.model.get()}
        try:
            completion = await complete(http, address, parameters, messages)
        except CallFailed as error:
            note_failure(health, key, error)
            raise
        health.succeeded(key)
        return completion
