"""uvicorn's HTTP protocol, with limits on requests that are endless or never finished."""

import asyncio

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from reach_cli.core import bounds
from reach_cli.server.corked import Corked


class BoundedProtocol(HttpToolsProtocol):
    _header_bytes: int | None = 0
    """How much of the next request's head has come; None from its end to its body's."""
    _deadline: asyncio.TimerHandle | None = None

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._corked = Corked(transport)
        self._start_deadline()

    def connection_lost(self, exc: Exception | None) -> None:
        self._stop_deadline()
        super().connection_lost(exc)

    def data_received(self, data: bytes | memoryview) -> None:
        self._in_head = True
        super().data_received(data)
        if self._in_head and self._header_bytes is not None:
            self._header_bytes += len(data)
            self._start_deadline()
            if self._header_bytes > bounds.HEADER_BYTES:
                self.send_400_response("The request's headers are too large.")
        elif self._in_head and self.cycle and self.cycle.response_complete:
            self._start_deadline()  # The rest of a body that has been refused.

    def on_headers_complete(self) -> None:
        self._header_bytes = None
        self._stop_deadline()
        super().on_headers_complete()
        if self.cycle:
            self.cycle.transport = self._corked  # type: ignore[assignment]

    def on_response_complete(self) -> None:
        self._corked.flush()
        super().on_response_complete()

    def on_message_complete(self) -> None:
        self._header_bytes, self._in_head = 0, False
        self.scope["has_arrived"] = True  # type: ignore[typeddict-unknown-key]
        self._stop_deadline()
        super().on_message_complete()

    def _start_deadline(self) -> None:
        if self._deadline is None:
            self._deadline = self.loop.call_later(bounds.REQUEST_SECONDS, self.transport.close)

    def _stop_deadline(self) -> None:
        if self._deadline:
            self._deadline.cancel()
            self._deadline = None
