"""State that may be lost: kept in memory by one process, or in Redis by a cluster."""

from collections.abc import Awaitable, Callable
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass, field
from typing import Protocol

from reach_cli.core.errors import Unavailable
from reach_cli.core.rate import Rate


class Busy(Unavailable):
    """No slot came free in time, so nothing was sent."""

    code = "busy"


class Limiter(Protocol):
    async def hit(self, key: str, rate: Rate) -> float:
        """Count one use and give 0, or count nothing and give the seconds to wait."""

    async def pause(self, key: str, seconds: float) -> None:
        """Refuse every hit for this long, as the other side's quota asks."""

    def slot(self, key: str, limit: int, wait: float) -> AbstractAsyncContextManager[None]:
        """Hold one of `limit` slots, first come first served. Raises Busy after `wait` seconds."""

    def in_use(self, key: str) -> int:
        """How many slots are held, as far as this process knows."""


class Health(Protocol):
    """Which endpoints are worth calling. Asked on every call, so no method waits."""

    def is_up(self, key: str) -> bool: ...

    def admit(self, key: str) -> float:
        """0 if a call may go, else the seconds to wait. One that is out gets a rare trial."""

    def succeeded(self, key: str) -> None: ...

    def failed(self, key: str) -> None: ...

    def revived(self, key: str) -> None:
        """A probe or heartbeat says that it is back. One more failure takes it out again."""


@dataclass(frozen=True, slots=True)
class Token:
    value: str = field(repr=False)
    expires_in: float


class Tokens(Protocol):
    async def get(self, key: str, fetch: Callable[[], Awaitable[Token]]) -> str:
        """The access token, fetched ahead of its expiry and once for all who wait."""

    async def invalidate(self, key: str, value: str) -> None:
        """Drop a token that was refused, unless a newer one has replaced it."""
