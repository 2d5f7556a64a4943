"""Sends an answer's head with its body. uvicorn would make a system call and packet of each."""

import asyncio
from typing import Any


class Corked:
    def __init__(self, transport: asyncio.Transport) -> None:
        self._transport = transport
        self.is_closing = transport.is_closing
        self._head = b""

    def write(self, data: bytes) -> None:
        if not self._head and data.startswith(b"HTTP/") and b"content-length" in data:
            self._head = data
        else:
            self._transport.write(self._head + data)
            self._head = b""

    def flush(self) -> None:
        if self._head:
            self.write(b"")

    def __getattr__(self, name: str) -> Any:
        self.flush()
        return getattr(self._transport, name)
