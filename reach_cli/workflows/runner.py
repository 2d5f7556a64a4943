"""Runs jobs on the gateway's event loop, and sweeps the store for those that nobody runs."""

import asyncio
from collections import Counter
from collections.abc import Callable, Coroutine
from dataclasses import dataclass, field
from typing import Any, Protocol

from reach_cli.core.bus import Bus
from reach_cli.core.clock import Clock
from reach_cli.core.jobs import JobKind
from reach_cli.core.tasks import Tasks, logging_failure

SWEEP_SECONDS = 1.0
_LONGEST_PAUSE = 60.0
_ROUNDS = 20

Work = Callable[[str], Coroutine[Any, Any, None]]
"""Sees the job with this name through. A name is `kind:row id`."""


class Engine(Protocol):
    """Decides which process runs a job."""

    async def launch(self, work: Work) -> None: ...

    async def run(self, job: str) -> bool:
        """Have `work` see the job through. False, at once, if it is in hand already."""

    async def in_hand(self, jobs: list[str]) -> set[str]: ...

    async def tidy(self) -> None: ...

    async def close(self) -> None: ...


@dataclass(slots=True)
class _Job:
    woken: asyncio.Event = field(default_factory=asyncio.Event)
    waiting: bool = False


class JobRunner:
    """With no engine it runs every job itself, which the rows' claims make just as safe."""

    def __init__(self, clock: Clock, bus: Bus, engine: Engine | None) -> None:
        self._clock, self._bus, self._engine = clock, bus, engine
        self._kinds: dict[str, JobKind] = {}
        self._places: dict[str, asyncio.Semaphore] = {}
        self._submitted: dict[str, bool] = {}
        """By name; true if it was submitted again after its last pass had begun."""
        self._working: dict[str, _Job] = {}
        self._tasks, self._passes = Tasks(), Tasks()
        self._one_ended = asyncio.Event()
        self._stopping = False

    def register(self, kind: JobKind) -> None:
        self._kinds[kind.name] = kind
        self._places[kind.name] = asyncio.Semaphore(kind.at_once)

    def start(self) -> None:
        self._tasks.every(SWEEP_SECONDS, "sweep", self._sweep)
        if self._engine:
            self._tasks.every(SWEEP_SECONDS, "tidy_jobs", self._engine.tidy)

    def warm_up(self) -> None:
        if self._engine:
            self._tasks.spawn("launch_jobs", self._engine.launch(self._work))

    def submit(self, kind: str, row_id: str) -> None:
        name = f"{kind}:{row_id}"
        if job := self._working.get(name):
            job.woken.set()
        elif name in self._submitted:
            self._submitted[name] = True
        elif not self._stopping:
            self._submitted[name] = True
            self._tasks.spawn("job", self._hand_over(name))

    async def _hand_over(self, name: str) -> None:
        try:
            while self._submitted[name] and not self._stopping:
                self._submitted[name] = False
                if self._engine is None:
                    await self._work(name)
                    continue
                await self._engine.launch(self._work)
                if not await self._engine.run(name):
                    self._bus.publish(f"job:{name}")
        finally:
            del self._submitted[name]
            self._one_ended.set()

    async def _work(self, name: str) -> None:
        kind_name, _, row_id = name.partition(":")
        if kind_name not in self._kinds or name in self._working:
            return
        if name in self._submitted:
            self._submitted[name] = False
        job = self._working[name] = _Job()
        try:
            with self._bus.listen(f"job:{name}", lambda _: job.woken.set()):
                await self._repeat(self._kinds[kind_name], row_id, job)
        finally:
            del self._working[name]
            self._one_ended.set()

    async def _repeat(self, kind: JobKind, row_id: str, job: _Job) -> None:
        pause = SWEEP_SECONDS
        while True:
            async with self._places[kind.name]:
                if self._stopping:
                    return
                job.woken.clear()
                one_pass = self._passes.start(kind.run(row_id))
                await logging_failure(f"{kind.name}_job", one_pass)
            if one_pass.exception():
                await asyncio.sleep(pause)
                pause = min(pause * 2, _LONGEST_PAUSE)
            elif job.woken.is_set():
                continue
            elif (seconds := one_pass.result()) is None:
                return
            else:
                await self._wait(job, seconds)

    async def _wait(self, job: _Job, seconds: float) -> None:
        async def ring() -> None:
            await self._clock.sleep(seconds)
            job.woken.set()

        timer = asyncio.create_task(ring())
        job.waiting = True
        try:
            await job.woken.wait()
        finally:
            job.waiting = False
            timer.cancel()

    async def _sweep(self) -> set[str]:
        due: set[str] = set()
        for kind in tuple(self._kinds.values()):
            await logging_failure(f"sweep_{kind.name}", self._sweep_kind(kind, due))
        return due

    async def _sweep_kind(self, kind: JobKind, due: set[str]) -> None:
        names = [f"{kind.name}:{row_id}" for row_id in await kind.due()]
        due.update(names)
        for name in names:
            if (job := self._working.get(name)) and job.waiting:
                job.woken.set()
        names = [n for n in names if n not in self._working and n not in self._submitted]
        elsewhere = await self._engine.in_hand(names) if names and self._engine else set()
        for name in names:
            if name not in elsewhere:
                self.submit(*name.split(":", 1))

    async def idle(self) -> None:
        seen: Counter[frozenset[str]] = Counter()
        while True:
            while self._submitted or self._working:
                self._one_ended.clear()
                await self._one_ended.wait()
            due = frozenset(await self._sweep())
            seen[due] += 1
            # A row that its job leaves as it was must not keep this from ever returning.
            if not (due or self._submitted or self._working) or (due and seen[due] > _ROUNDS):
                return

    async def drain(self, timeout: float) -> None:
        self._stopping = True
        await self._passes.drain(timeout)

    async def close(self) -> None:
        self._stopping = True
        await self._tasks.cancel()
        await self._passes.cancel()
        if self._engine:
            await self._engine.close()
