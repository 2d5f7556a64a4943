"""Moves runs on. A pass reads a run, starts what is ready, and commits all of that at once."""

from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any

import orjson

from reach_cli.config.registry import Registry
from reach_cli.config.workflow import Step
from reach_cli.core.bus import Bus
from reach_cli.core.clock import Clock
from reach_cli.core.errors import Conflict, StoreUnavailable
from reach_cli.core.jobs import JobKind, Jobs
from reach_cli.core.logs import log, warn
from reach_cli.core.store import Store
from reach_cli.core.workflow_run import RunStatus, WorkflowRun
from reach_cli.store.records.events import Events
from reach_cli.store.records.runs import Runs, save_run
from reach_cli.workflows.dag import event_steps
from reach_cli.workflows.dag.agent_steps import AgentSteps
from reach_cli.workflows.dag.progress import Progress
from reach_cli.workflows.dag.starting import RUN_JOB
from reach_cli.workflows.dag.tool_steps import ToolSteps


class Driver:
    """No process owns a run. Of two passes over one revision, only the first is committed."""

    def __init__(
        self,
        store: Store,
        clock: Clock,
        bus: Bus,
        jobs: Jobs,
        registry: Callable[[], Registry],
        agent_steps: AgentSteps,
        tool_steps: ToolSteps,
        tell: Callable[[WorkflowRun], Awaitable[None]],
    ) -> None:
        """`tell` gives an ended run's turn its answer, and does nothing the second time."""
        self._store, self._clock, self._bus, self._jobs = store, clock, bus, jobs
        self._registry, self._tell = registry, tell
        self._agent_steps, self._tool_steps = agent_steps, tool_steps
        self._runs, self._events = Runs(store), Events(store)

    @property
    def job(self) -> JobKind:
        return JobKind(RUN_JOB, self._advance, lambda: self._runs.due(self._clock.now()))

    async def _advance(self, run_id: str) -> None:
        while progress := await Progress.load(self._runs, run_id, self._clock.now()):
            run = progress.run
            with suppress(Conflict):
                if run.status is RunStatus.RUNNING:
                    await self._move_on(progress)
                if run.finished_at and run.due_at:
                    await self._tell(run)
                    run.due_at = None
                    await self._store.transact(*save_run(run))
                return

    async def _move_on(self, progress: Progress) -> None:
        run, before = progress.run, orjson.dumps(progress.run)
        for step in progress.under_way():
            await self._guarded(self._follow, progress, step)
        for step in progress.ready():
            await self._guarded(self._start, progress, step)
        progress.conclude()
        if orjson.dumps(run) == before and not progress.also_write:
            return
        await self._store.transact(*progress.statements())
        for kind, row_id in progress.to_submit:
            self._jobs.submit(kind, row_id)
        self._bus.publish(f"run:{run.run_id}")
        if run.finished_at:
            report = warn if run.status in (RunStatus.FAILED, RunStatus.UNKNOWN) else log
            fields: dict[str, Any] = {"workflow": run.workflow, "status": run.status.value}
            report("run", run_id=run.run_id, **fields, trace_id=run.trace_id)
        if run.parent_id:
            self._jobs.submit(RUN_JOB, run.parent_id)

    async def _guarded(
        self, move: Callable[[Progress, Step], Awaitable[None]], progress: Progress, step: Step
    ) -> None:
        try:
            await move(progress, step)
        except StoreUnavailable:
            raise
        except Exception as error:
            progress.fail(step, error)

    async def _start(self, progress: Progress, step: Step) -> None:
        if not progress.begin(step):
            return
        if step.kind in ("tool", "approval"):
            self._tool_steps.start(progress, step)
        elif step.event:
            event_steps.start(progress, step, step.event, self._registry())
            await self._follow(progress, step)
        else:
            await self._agent_steps.start(progress, step)

    async def _follow(self, progress: Progress, step: Step) -> None:
        if step.kind in ("tool", "approval"):
            await self._tool_steps.follow(progress, step)
        elif step.event:
            await event_steps.follow(progress, step, self._events)
        else:
            await self._agent_steps.follow(progress, step)
