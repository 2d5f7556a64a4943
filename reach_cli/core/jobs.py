"""Work that outlives a request. A stored row is the truth, and a job is named by the row's id."""

from collections.abc import Awaitable, Callable, Coroutine, Iterable
from dataclasses import dataclass
from typing import Any, Protocol

TURN_JOB = "turn"
HOP_JOB = "hop"
"""A turn may wait for its hops, so they must not queue behind turns."""


@dataclass(frozen=True)
class JobKind:
    name: str
    run: Callable[[str], Coroutine[Any, Any, float | None]]
    """Does what the row needs now. Gives the seconds until it should run again, or None.

    It may run early, for a row that has ended or gone, and after a takeover in two processes at
    once, so it claims in the store whatever must happen only once. A simulation skips the wait:
    a deadline, which must not be hurried, belongs in `due` instead.
    """
    due: Callable[[], Awaitable[Iterable[str]]]
    """The rows that need something done now. It is asked every second."""
    at_once: int = 100
    """How many passes of this kind one process runs at a time. A wait holds no place."""


class Jobs(Protocol):
    def register(self, kind: JobKind) -> None: ...

    def submit(self, kind: str, row_id: str) -> None:
        """Run the job soon: start it, end its wait, or follow its running pass with another.

        Call it once the row is committed. It returns at once, and the sweep makes up for a call
        that a crash prevented.
        """

    def warm_up(self) -> None:
        """Get ready now, so that the first job need not wait."""

    async def idle(self) -> None:
        """Returns once this process has no job running, waiting or due."""

    async def drain(self, timeout: float) -> None:
        """Start nothing more, and let the passes that are running end."""
