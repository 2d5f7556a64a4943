"""One endpoint of one agent."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import cached_property
from urllib.parse import urlsplit

from reach_cli.config.agent import Agent
from reach_cli.config.settings import Settings
from reach_cli.config.transport import Endpoint, Transport
from reach_cli.core.errors import CallFailed, ReachError
from reach_cli.core.message import scope_key
from reach_cli.core.place import Place
from reach_cli.core.reply import AgentRequest, Reply, TextSink
from reach_cli.core.secrets import Deferred
from reach_cli.core.trace_context import TraceContext, onward_headers
from reach_cli.transports.address import Address
from reach_cli.transports.openai_model import OPENAI_BASE, bearer, completions_url, key_for

_ONLY = Endpoint()


def endpoints_of(transport: Transport) -> list[Endpoint]:
    return [endpoint for endpoint in transport.endpoints or [_ONLY] if endpoint.weight > 0]


def health_key(agent: Agent, transport: Transport, endpoint: Endpoint) -> str:
    """It outlasts a reload, and is the same in every replica."""
    parts = (endpoint.url or transport.endpoint, endpoint.model or transport.model)
    return f"agent:{agent.name}:" + scope_key(*(part.template if part else "" for part in parts))


@dataclass(frozen=True, eq=False)
class Target:
    """Only `address` reads the environment, so a stand-in needs none of it."""

    settings: Settings
    agent: Agent
    transport: Transport
    endpoint: Endpoint

    @cached_property
    def key(self) -> str:
        return health_key(self.agent, self.transport, self.endpoint)

    @cached_property
    def peer(self) -> str:
        return f'agent "{self.agent.name}"'

    @cached_property
    def labels(self) -> dict[str, str | None]:
        """What a trace says of it."""
        url, model = self._url, self.endpoint.model or self.transport.model
        return {
            "agent": self.agent.name,
            "endpoint": str(url) if url else None,
            "version": self.endpoint.version or self.agent.version,
            "model": _shown(model) if model else None,
        }

    @property
    def place(self) -> Place:
        url = self._url
        return (url and url.place) or self.agent.place(
            "channels" if self.agent.channels else "name"
        )

    @cached_property
    def model(self) -> str:
        model = self.endpoint.model or self.transport.model
        if model is None:
            raise self._unusable("it names no model", "add `model` to its openai transport")
        return self._read(model)

    @cached_property
    def address(self) -> Address:
        transport, url = self.transport, self._absolute_url()
        key = self.endpoint.api_key or transport.api_key
        if transport.type == "openai":
            url, key = completions_url(url), key_for(url, key)
        headers = {name: self._read(value) for name, value in transport.headers.items()}
        return Address(
            self.peer,
            url,
            {**bearer(self._read(key)), **headers} if key else headers,
            transport.timeout_ms / 1000,
            (transport.first_token_timeout_ms or transport.timeout_ms) / 1000,
            transport.stream_timeout_ms / 1000,
        )

    def call_headers(self, request: AgentRequest) -> dict[str, str]:
        return {
            self.settings.safety.trace_id_header: request.trace_id,
            "Idempotency-Key": call_id(request),
            **self.trace_headers(request._trace_context, request.trace_id, request.turn_id),
        }

    def trace_headers(
        self, context: TraceContext | None, trace_id: str, turn_id: str
    ) -> dict[str, str]:
        otlp = self.settings.observability.otlp
        sample = otlp.sample if otlp else None
        return onward_headers(context, trace_id, turn_id, self.agent.name, sample)

    @property
    def _url(self) -> Deferred | None:
        return self.endpoint.url or self.transport.endpoint

    def _absolute_url(self) -> str:
        if self._url is None:
            if self.transport.type == "openai":
                return OPENAI_BASE
            raise self._unusable(
                "it has no endpoint",
                "add one to its file: channels: [{type: http, endpoint: URL}]. "
                "To try the project without agents: reach serve --demo",
            )
        url, base = self._read(self._url).strip(), self.settings.registry.base_url
        if urlsplit(url).scheme:
            return url
        if base is None:
            raise self._unusable(
                "its endpoint is relative",
                "give the whole URL, or set `registry.base_url` in reach.yaml",
            )
        return f"{self._read(base).rstrip('/')}/{url.lstrip('/')}"

    def _read(self, text: Deferred) -> str:
        try:
            return text.get()
        except ReachError as error:
            raise self._unusable(error.message, error.help) from None

    def _unusable(self, why: str, cure: str | None) -> CallFailed:
        message = f"{self.peer} cannot be called: {why}"
        return CallFailed(message, maybe_sent=False, help=cure, place=self.place)


CallAgent = Callable[[Target, AgentRequest, TextSink | None], Awaitable[Reply]]
"""One attempt. With a sink, it may give the text piece by piece before it returns."""


def call_id(request: AgentRequest) -> str:
    """The same for every attempt at one hop of one turn."""
    return f"{request.turn_id}.{request.hop_count}"


def _shown(text: Deferred) -> str:
    try:
        return text.get()
    except ReachError:
        return str(text)
