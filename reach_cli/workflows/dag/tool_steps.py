"""Tool and approval steps, each a job. A read may be repeated; the others become actions."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

from reach_cli.config.registry import Registry
from reach_cli.config.workflow import Step
from reach_cli.core.action import Action, ActionStatus
from reach_cli.core.clock import Clock
from reach_cli.core.errors import Conflict, StoreUnavailable
from reach_cli.core.jobs import JobKind, Jobs
from reach_cli.core.store import Store
from reach_cli.core.template import fill, fill_text
from reach_cli.core.workflow_run import StepStatus
from reach_cli.store.records.runs import Runs
from reach_cli.store.table import require_row
from reach_cli.tools.toolbox import Toolbox
from reach_cli.workflows.actions.actions import Actions
from reach_cli.workflows.actions.proposals import Proposal
from reach_cli.workflows.dag.progress import Progress
from reach_cli.workflows.dag.starting import RUN_JOB, as_started

_JOB = "tool_step"
_REACH = "its workflow"
_STEP_STATUSES = {
    ActionStatus.AWAITING_APPROVAL: StepStatus.AWAITING_APPROVAL,
    ActionStatus.PENDING: StepStatus.RUNNING,
    ActionStatus.UNKNOWN: StepStatus.AWAITING_SETTLEMENT,
    ActionStatus.FAILED: StepStatus.FAILED,
    ActionStatus.REJECTED: StepStatus.REJECTED,
    ActionStatus.EXPIRED: StepStatus.EXPIRED,
}

Outcome = Callable[[Progress], None]


def step_status_of(action: Action) -> StepStatus:
    if action.decided_by == _REACH:
        return StepStatus.EXPIRED
    return _STEP_STATUSES.get(action.status, StepStatus.COMPLETED)


async def withdrawn(actions: Actions, action: Action, source_ref: str, why: str) -> Action:
    """What a run that has ended asked for should not be approved, or sent, later."""
    if action.is_unsent and action.source_ref == source_ref:
        with suppress(Conflict):
            return actions.announce(await actions.decider(_REACH, why).withdraw(action.id))
    return action


class ToolSteps:
    def __init__(
        self,
        store: Store,
        clock: Clock,
        jobs: Jobs,
        toolbox: Toolbox,
        actions: Actions,
        registry: Callable[[], Registry],
    ) -> None:
        self._store, self._clock, self._jobs, self._runs = store, clock, jobs, Runs(store)
        self._toolbox, self._actions, self._registry = toolbox, actions, registry
        jobs.register(JobKind(_JOB, self._run, self._due))

    def start(self, progress: Progress, step: Step) -> None:
        progress.to_submit.append((_JOB, f"{progress.run.run_id}/{step.id}"))

    async def follow(self, progress: Progress, step: Step) -> None:
        state = progress.state(step)
        if state.waits_for is None:
            return
        action = await self._actions.records.get(state.waits_for)
        if why := progress.why_stopping:
            action = await withdrawn(self._actions, action, _source_ref(progress, step), why)
        status, state.seen = step_status_of(action), action.status.value
        state.decided_by = action.decided_by
        decision = {"by": action.decided_by, "note": action.note}
        if status is StepStatus.COMPLETED:
            progress.complete(step, action.result if step.tool else decision | {"approved": True})
        elif status is StepStatus.REJECTED and not step.tool:
            wrote = progress.write(step, {step.key: decision | {"approved": False}})
            progress.end(step, status, action.note, action_id=action.id, wrote=wrote)
        elif progress.why_stopping and status is StepStatus.AWAITING_SETTLEMENT:
            progress.end(step, StepStatus.UNKNOWN, f"action {action.id} is unknown")
        elif not status.is_under_way:
            progress.end(step, status, action.error or action.note, action_id=action.id)
        elif status is not state.status:
            state.status = status
            fields = {"step": step.id, "status": status, "action_id": action.id}
            progress.run.record("step", **fields)

    async def _due(self) -> list[str]:
        return ["/".join(each) for each in await self._runs.tool_steps_to_run()]

    async def _run(self, name: str) -> None:
        run_id, _, step_id = name.partition("/")
        outcome, attempt = None, None
        while progress := await Progress.load(self._runs, run_id, self._clock.now()):
            step = progress.workflow.by_id[step_id]
            state = progress.state(step)
            is_ours = state.status is StepStatus.RUNNING and state.waits_for is None
            if not is_ours or attempt not in (None, state.attempt):
                return
            if outcome is None:
                outcome, attempt = await self._call(progress, step), state.attempt
                progress.now = self._clock.now()
            outcome(progress)
            progress.run.ask_for_a_pass(progress.now)
            with suppress(Conflict):
                await self._store.transact(*progress.statements())
                self._jobs.submit(RUN_JOB, run_id)
                return

    async def _call(self, progress: Progress, step: Step) -> Outcome:
        if progress.why_stopping:
            return await self._leave_undone(progress, step)
        run, name = progress.run, step.tool or ""
        registry, values = as_started(self._registry(), run, name), progress.blackboard.values(step)
        not_forgotten = require_row("runs WHERE run_id = ?", run.run_id)
        origin: dict[str, Any] = {
            "source_ref": _source_ref(progress, step),
            "trace_id": run.trace_id,
            "also": lambda _: [not_forgotten],
        }
        try:
            given = fill(step.arguments, values)
            if step.approval is not None:
                question, timeout = fill_text(step.approval, values), run.deadline - progress.now
                timeout = min(step.timeout or timeout, timeout)
                action = await self._actions.ask(
                    question,
                    run.message,
                    title=f"{run.workflow}: {step.id}",
                    timeout=timeout,
                    **origin,
                )
            elif name in registry.tools and registry.tools[name].writes:
                proposal = Proposal.checked(registry, name, given, run.message, run.planner)
                earlier = progress.state(step).earlier_actions
                action = await self._actions.propose(proposal, earlier=earlier, **origin)
            else:
                result = await self._toolbox.read(registry, name, given, run.message, run.planner)
                return partial(Progress.complete, step=step, result=result)
        except StoreUnavailable:
            raise
        except Exception as error:
            return partial(Progress.fail, step=step, error=error)
        return partial(_wait_for, action, step)

    async def _leave_undone(self, progress: Progress, step: Step) -> Outcome:
        """Unless it recorded its action just before a crash."""
        source_ref, why = _source_ref(progress, step), progress.why_stopping
        if recorded := await self._actions.records.newest(1, source_ref=source_ref):
            return partial(_wait_for, recorded[0], step)
        return partial(Progress.end, step=step, status=StepStatus.EXPIRED, error=why)


def _wait_for(action: Action, step: Step, progress: Progress) -> None:
    state = progress.state(step)
    state.waits_for, state.seen, state.action_ids = action.id, action.status.value, [action.id]


def _source_ref(progress: Progress, step: Step) -> str:
    """The same after a crash, which therefore finds the action instead of making a second."""
    return f"{progress.run.run_id}/{step.id}/{progress.state(step).attempt}"
