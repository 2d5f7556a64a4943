"""What people do to runs. Only the store is needed: the sweep finds what they have changed."""

from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass

from reach_cli.core.action import iso_time
from reach_cli.core.errors import Conflict, NotFound, did_you_mean
from reach_cli.core.store import Statement, Store
from reach_cli.core.workflow_run import (
    BLACKBOARD_LIFETIME,
    RunStatus,
    StepState,
    StepStatus,
    WorkflowRun,
)
from reach_cli.store.records.runs import Runs, save_run
from reach_cli.workflows.dag.starting import workflow_of

_RETRIED = (StepStatus.FAILED, StepStatus.EXPIRED)


@dataclass(frozen=True, slots=True)
class Controls:
    store: Store
    name: str
    """Who is acting."""
    now: float

    async def cancel(self, run_id: str) -> WorkflowRun:
        async def edit(run: WorkflowRun) -> None:
            if run.status not in (RunStatus.RUNNING, RunStatus.CANCELLED):
                raise Conflict(f"run {run.run_id} has ended as {run.status}")
            run.cancelled_by = run.cancelled_by or self.name
            run.ask_for_a_pass(self.now)

        return await self._change(run_id, edit)

    async def retry(self, run_id: str, step: str | None = None) -> WorkflowRun:
        """Run again the steps that failed, or the one named, and whatever follows them."""

        async def edit(run: WorkflowRun) -> list[Statement]:
            if run.parent_id:
                raise Conflict(
                    f"run {run.run_id} is a planner's part of another",
                    help=f"retry that one: reach workflow retry {run.parent_id}",
                )
            return await self._reopen(run, step)

        return await self._change(run_id, edit)

    async def _reopen(self, run: WorkflowRun, named: str | None) -> list[Statement]:
        self._check_retry(run, named)
        workflow, also = workflow_of(run.definition), []
        begun = [
            step for step, state in run.steps.items() if state.status is not StepStatus.NOT_STARTED
        ]
        # An optional step's failure stands once others have built on it.
        built_on = {earlier for step in begun for earlier in workflow.earlier[step]}
        failed = {step for step in begun if run.steps[step].status in _RETRIED} - built_on
        first = {named} if named else failed
        for step, state in run.steps.items():
            if step in first and not named and workflow.by_id[step].planner:
                also += await self._reopen_plan(state)
            if (step in first or first & workflow.earlier[step]) and not state.status.is_under_way:
                earlier = [*state.action_ids, *state.earlier_actions]
                run.steps[step] = StepState(attempt=state.attempt, earlier_actions=earlier)
        run.status, run.retries = RunStatus.RUNNING, run.retries + 1
        run.ask_for_a_pass(self.now)
        run.finished_at = run.cancelled_by = run.error = None
        run.tools = {}  # A correction to one may be what the retry is for.
        run.answer, run.deadline = "", self.now + workflow.timeout
        run.keep_until = self.now + workflow.timeout * BLACKBOARD_LIFETIME
        run.record("workflow", status="retried", by=self.name, steps=sorted(first))
        return also

    async def _reopen_plan(self, state: StepState) -> list[Statement]:
        """A plan that was accepted is kept, with the steps of it that have been done."""
        child = await Runs(self.store).get(state.waits_for or "")
        if child is None:
            return []
        await self._reopen(child, None)
        state.status, state.seen = StepStatus.RUNNING, child.status.value
        state.error = state.finished_at = None
        return save_run(child)

    def _check_retry(self, run: WorkflowRun, named: str | None) -> None:
        if run.status is RunStatus.RUNNING:
            raise Conflict(f"run {run.run_id} is still running")
        if self.now >= run.keep_until:
            raise Conflict(
                f"the blackboard of run {run.run_id} expired at {iso_time(run.keep_until)}",
                help=f"start a new run: reach workflow run {run.workflow}",
            )
        if named:
            _require_step(run, named)
        elif run.status is RunStatus.UNKNOWN:
            raise Conflict(
                f"a step may have taken effect ({run.error})",
                help="find out whether it did; to run it again all the same, name it with --step",
            )
        elif run.status in (RunStatus.COMPLETED, RunStatus.REJECTED):
            raise Conflict(
                f"run {run.run_id} is {run.status}, and no step of it failed",
                help="to run a step again, with what follows it, name it with --step",
            )

    async def _change(
        self, run_id: str, edit: Callable[[WorkflowRun], Awaitable[list[Statement] | None]]
    ) -> WorkflowRun:
        while True:
            run = await Runs(self.store).require(run_id)
            also = await edit(run)
            with suppress(Conflict):
                await self.store.transact(*save_run(run), *(also or ()))
                return run


def _require_step(run: WorkflowRun, step: str) -> None:
    if step not in run.steps:
        cure = did_you_mean(step, run.steps) or f"its steps: {', '.join(run.steps)}"
        raise NotFound(f'run {run.run_id} has no step "{step[:80]}"', help=cure)
