"""Breakers that count every replica's calls. Each replica keeps a copy, so asking costs nothing."""

from contextlib import ExitStack

from reach_cli.core.bus import Bus
from reach_cli.core.clock import Clock
from reach_cli.resilience.health import LocalHealth


class SharedHealth(LocalHealth):
    def __init__(self, clock: Clock, bus: Bus) -> None:
        super().__init__(clock)
        self._bus = bus
        self.listening = ExitStack()
        for change in (super().succeeded, super().failed, super().revived):
            self.listening.enter_context(bus.listen(f"health:{change.__name__}", change))

    def succeeded(self, key: str) -> None:
        if key in self._streaks:
            self._bus.publish("health:succeeded", key)

    def failed(self, key: str) -> None:
        self._bus.publish("health:failed", key)

    def revived(self, key: str) -> None:
        self._bus.publish("health:revived", key)
