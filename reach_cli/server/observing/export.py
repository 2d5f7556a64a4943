"""Sends spans to an OTLP/HTTP receiver. When it is slow or away, spans are lost, never turns."""

import asyncio
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from urllib.parse import urlsplit

from reach_cli.config.cluster import Otlp
from reach_cli.core.errors import missing_extra
from reach_cli.core.logs import warn
from reach_cli.core.trace_context import TraceContext
from reach_cli.core.turn import Turn
from reach_cli.gateway.gateway import Gateway
from reach_cli.resilience.retry import retrying

EXPORT_SECONDS = 1
_MOST_WAITING = 10_000
_TURNS_AT_ONCE = 100
_TIMEOUT_SECONDS = 5


def span_encoder() -> Callable[[list[tuple[Turn, TraceContext]], Otlp, str], bytes]:
    try:
        from reach_cli.server.observing.spans import export_request
    except ImportError:
        raise missing_extra("`observability.otlp`", "otel") from None
    return export_request


def traces_url(otlp: Otlp) -> str:
    """The address of the receiver, or that of its traces in full."""
    url = otlp.endpoint.get()
    return url if urlsplit(url).path.endswith("/traces") else f"{url.rstrip('/')}/v1/traces"


class SpanExport:
    def __init__(self, gateway: Gateway) -> None:
        self._gateway = gateway
        self._waiting: deque[tuple[Turn, TraceContext]] = deque()
        self._dropped = 0
        self._flushing = asyncio.Lock()
        if otlp := self._otlp:  # What is missing is said at the start, not at the first span.
            span_encoder(), traces_url(otlp), _headers(otlp)

    @property
    def _otlp(self) -> Otlp | None:
        return self._gateway.registry.settings.observability.otlp

    def add(self, turn: Turn) -> None:
        if (otlp := self._otlp) is None:
            return
        context = turn.trace_context or TraceContext.starting(turn.trace_id, otlp.sample)
        if context.sampled and len(self._waiting) < _MOST_WAITING:
            self._waiting.append((turn, context))
        else:
            self._dropped += context.sampled

    async def flush(self) -> None:
        if self._dropped:
            warn("spans_dropped", turns=self._dropped, note="the receiver does not keep up")
            self._dropped = 0
        async with self._flushing:
            while self._waiting and (otlp := self._otlp):
                count = min(len(self._waiting), _TURNS_AT_ONCE)
                await self._send(otlp, [self._waiting.popleft() for _ in range(count)])

    async def finish(self) -> None:
        with suppress(TimeoutError):
            await asyncio.wait_for(self.flush(), _TIMEOUT_SECONDS)

    async def _send(self, otlp: Otlp, turns: list[tuple[Turn, TraceContext]]) -> None:
        services = self._gateway.services
        body = span_encoder()(turns, otlp, services.lease.owner)
        await retrying(
            lambda _: services.outbound.http.request(
                "POST",
                traces_url(otlp),
                peer="the OTLP receiver",
                timeout=_TIMEOUT_SECONDS,
                headers=_headers(otlp),
                data=body,
            ),
            clock=services.clock,
            retries=2,
            idempotent=True,
        )


def _headers(otlp: Otlp) -> dict[str, str]:
    given = {name: value.get() for name, value in otlp.headers.items()}
    return {**given, "Content-Type": "application/x-protobuf"}
