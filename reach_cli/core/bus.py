"""Hints that a stored thing changed. One may be lost, so a listener also polls the store."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Protocol

Listener = Callable[[str], None]


class Bus(Protocol):
    def publish(self, topic: str, payload: str = "") -> None:
        """Returns at once. The payload is an id, never users' text."""

    def listen(self, topic: str, listener: Listener) -> AbstractContextManager[None]: ...


class LocalBus:
    def __init__(self) -> None:
        self._listeners: dict[str, list[Listener]] = {}

    def publish(self, topic: str, payload: str = "") -> None:
        for listener in tuple(self._listeners.get(topic, ())):
            listener(payload)

    @contextmanager
    def listen(self, topic: str, listener: Listener) -> Iterator[None]:
        listeners = self._listeners.setdefault(topic, [])
        listeners.append(listener)
        try:
            yield
        finally:
            listeners.remove(listener)
            if not listeners:
                del self._listeners[topic]
