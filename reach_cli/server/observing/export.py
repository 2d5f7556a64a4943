"""Sends spans to an OTLP/HTTP receiver. When it is slow or away, spans are lost, never turns."""

import asyncio
from collections import deque
from contextlib import suppress
from functools import cache
from types import ModuleType
from urllib.parse import urlsplit

from reach_cli.config.cluster import Otlp
from reach_cli.config.extras import require_extra
from reach_cli.core.bounds import MIB
from reach_cli.core.logs import warn
from reach_cli.core.trace_context import TraceContext
from reach_cli.core.turn import Turn
from reach_cli.gateway.gateway import Gateway
from reach_cli.resilience.retry import retrying

EXPORT_SECONDS = 1
_WAITING_BYTES = 16 * MIB
_REQUEST_BYTES = MIB // 2
_TIMEOUT_SECONDS = 5


@cache
def _spans() -> ModuleType:
    require_extra("otel")
    from reach_cli.server.observing import spans

    return spans


def check_exportable(otlp: Otlp | None) -> None:
    """Raises if the extra or a variable is missing, so that it is said before the first span."""
    if otlp:
        _spans(), _url(otlp), _headers(otlp)


def _url(otlp: Otlp) -> str:
    """The endpoint is the receiver's address, or that of its traces in full."""
    url = otlp.endpoint.get()
    return url if urlsplit(url).path.endswith("/traces") else f"{url.rstrip('/')}/v1/traces"


def _headers(otlp: Otlp) -> dict[str, str]:
    given = {name: value.get() for name, value in otlp.headers.items()}
    return {**given, "Content-Type": "application/x-protobuf"}


class SpanExport:
    def __init__(self, gateway: Gateway) -> None:
        self._gateway = gateway
        self._waiting: deque[bytes] = deque()
        self._bytes = self._dropped = 0
        self._flushing = asyncio.Lock()
        check_exportable(self._otlp)

    @property
    def _otlp(self) -> Otlp | None:
        return self._gateway.registry.settings.observability.otlp

    def add(self, turn: Turn, known: int) -> None:
        if (otlp := self._otlp) is None:
            return
        context = turn.trace_context or TraceContext.starting(turn.trace_id, otlp.sample)
        if context.sampled and self._bytes < _WAITING_BYTES:
            self._waiting.append(_spans().encoded_spans(turn, known, context, otlp))
            self._bytes += len(self._waiting[-1])
        else:
            self._dropped += context.sampled

    async def flush(self) -> None:
        if self._dropped:
            warn("spans_dropped", turns=self._dropped, note="the receiver does not keep up")
            self._dropped = 0
        async with self._flushing:
            while self._waiting and (otlp := self._otlp):
                turns, until = [], self._bytes - _REQUEST_BYTES
                while self._waiting and self._bytes > until:
                    turns.append(self._waiting.popleft())
                    self._bytes -= len(turns[-1])
                await self._send(otlp, turns)

    async def finish(self) -> None:
        with suppress(TimeoutError):
            await asyncio.wait_for(self.flush(), _TIMEOUT_SECONDS)

    async def _send(self, otlp: Otlp, turns: list[bytes]) -> None:
        services = self._gateway.services
        body = _spans().export_request(turns, otlp, services.lease.owner)
        await retrying(
            lambda _: services.outbound.http.request(
                "POST",
                _url(otlp),
                peer="the OTLP receiver",
                timeout=_TIMEOUT_SECONDS,
                headers=_headers(otlp),
                data=body,
            ),
            clock=services.clock,
            retries=2,
            idempotent=True,
        )
