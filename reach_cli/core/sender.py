"""What the outbox needs of whatever takes its messages: a channel, or a callback's receiver."""

from typing import Any, Protocol

from reach_cli.core.errors import CallFailed


class Sender(Protocol):
    @property
    def idempotent(self) -> bool:
        """Whether a send that a crash left in doubt is made again."""

    async def send(self, address: dict[str, Any], part: dict[str, Any], key: str) -> None:
        """One attempt; `key` is the same in each. Raises CallFailed."""

    def retry_gap(self, error: CallFailed, attempt: int) -> float | None:
        """Seconds to wait after this failed attempt, counted from 1; None to give up."""
