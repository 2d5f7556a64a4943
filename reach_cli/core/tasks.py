"""Asyncio tasks that nobody awaits."""

import asyncio
import types
from collections.abc import Awaitable, Callable, Coroutine, Generator
from typing import Any, TypeVar

from reach_cli.core.alarms import Alarms
from reach_cli.core.errors import ReachError
from reach_cli.core.logs import logger, warn

T = TypeVar("T")


async def logging_failure(name: str, work: Awaitable[object]) -> None:
    try:
        await work
    except ReachError as error:
        warn(f"{name}_failed", error=error.message, help=error.help)
    except Exception:
        logger.exception("%s_failed", name)


@types.coroutine
def in_step() -> Generator[None, None, None]:
    """Lets the other ready tasks catch up, so that all of them run the next stretch in a row.

    A turn's code is more than the processor's caches hold, and a stretch between two of these is
    not. Under load that saves about a fifth of a turn's time; alone it costs microseconds.
    """
    yield


class Tasks:
    """Keeps its tasks alive, and ends them in an orderly way."""

    def __init__(self) -> None:
        self._finite: set[asyncio.Task[Any]] = set()
        self._endless: list[asyncio.Task[None]] = []
        self._alarms = Alarms()

    def start(self, work: Coroutine[Any, Any, T]) -> "asyncio.Task[T]":
        task = asyncio.create_task(work)
        self._finite.add(task)
        task.add_done_callback(self._finite.discard)
        return task

    async def wait_at_most(self, seconds: float, task: "asyncio.Task[Any]") -> None:
        """`asyncio.wait` for one task, at a fraction of its cost."""
        over: asyncio.Future[None] = task.get_loop().create_future()

        def wake(_: object = None) -> None:
            if not over.done():
                over.set_result(None)

        call_off = self._alarms.after(seconds, wake)
        task.add_done_callback(wake)
        try:
            await over
        finally:
            call_off(wake)

    def spawn(self, name: str, work: Awaitable[object]) -> None:
        """Run something whose failure is only logged."""
        self.start(logging_failure(name, work))

    def every(self, seconds: float, name: str, chore: Callable[[], Awaitable[object]]) -> None:
        """Run a chore now and again `seconds` after each end, whether or not it failed."""

        async def repeat() -> None:
            while True:
                await logging_failure(name, chore())
                await asyncio.sleep(seconds)

        self._endless.append(asyncio.create_task(repeat()))

    async def drain(self, timeout: float) -> None:
        """Wait for the finite tasks, and for those that they start."""
        deadline = asyncio.get_running_loop().time() + timeout
        while self._finite and (left := deadline - asyncio.get_running_loop().time()) > 0:
            await asyncio.wait(self._finite, timeout=left)

    async def cancel(self) -> None:
        tasks = [*self._finite, *self._endless]
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
