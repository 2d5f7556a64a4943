"""A run in hand: which steps may begin, and what their ends add up to. It calls nothing."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from reach_cli.config.workflow import Step, Workflow
from reach_cli.core.errors import ReachError
from reach_cli.core.expression import evaluate, holds
from reach_cli.core.logs import logger
from reach_cli.core.store import Statement
from reach_cli.core.template import fill_text
from reach_cli.core.workflow_run import RunStatus, StepState, StepStatus, WorkflowRun
from reach_cli.store.records.runs import Runs, save_run
from reach_cli.workflows.dag.blackboard import Blackboard
from reach_cli.workflows.dag.starting import workflow_of

_WORST_FIRST = {
    StepStatus.UNKNOWN: RunStatus.UNKNOWN,
    StepStatus.FAILED: RunStatus.FAILED,
    StepStatus.REJECTED: RunStatus.REJECTED,
    StepStatus.EXPIRED: RunStatus.EXPIRED,
}


@dataclass
class Progress:
    run: WorkflowRun
    workflow: Workflow
    blackboard: Blackboard
    now: float
    also_write: list[Statement] = field(default_factory=list)
    """Committed with the run, so a step is claimed by the same transaction that starts it."""
    to_submit: list[tuple[str, str]] = field(default_factory=list)
    """The kind and id of each job to submit after that."""

    @classmethod
    async def load(cls, runs: Runs, run_id: str, now: float) -> "Progress | None":
        run = await runs.get(run_id)
        if run is None:
            return None
        workflow = workflow_of(run.definition)
        return cls(run, workflow, Blackboard(workflow, run, await runs.blackboard(run_id)), now)

    def statements(self) -> list[Statement]:
        return [*save_run(self.run, self.blackboard.unsaved), *self.also_write]

    @property
    def why_stopping(self) -> str | None:
        """A run that is stopping starts nothing, and ends once the calls under way have."""
        if self.run.cancelled_by:
            return f"cancelled by {self.run.cancelled_by}"
        return "the workflow's `timeout` has passed" if self.now >= self.run.deadline else None

    def under_way(self) -> list[Step]:
        return [step for step in self.workflow.steps if self.state(step).status.is_under_way]

    def state(self, step: Step) -> StepState:
        return self.run.steps[step.id]

    def lets_others_on(self, step: Step) -> bool:
        """No step follows one whose effect is in doubt, however optional."""
        status = self.state(step).status
        forgiven = step.optional and status in _WORST_FIRST and status is not StepStatus.UNKNOWN
        return forgiven or status in (StepStatus.COMPLETED, StepStatus.SKIPPED)

    def ready(self) -> Iterator[Step]:
        """Includes those that become ready because one that it gave has ended at once."""
        by_id = self.workflow.by_id
        while not self.why_stopping:
            steps = [
                step
                for step in self.workflow.steps
                if self.state(step).status is StepStatus.NOT_STARTED
                and all(self.lets_others_on(by_id[need]) for need in step.needs)
            ]
            if not steps:
                return
            yield from steps

    def begin(self, step: Step) -> bool:
        """False if the step is skipped. Raises Invalid if its condition cannot be worked out."""
        entries = self.blackboard.newest(step)
        state = self.run.steps[step.id] = StepState(
            StepStatus.RUNNING,
            self.state(step).attempt + 1,
            read={key: entry.version for key, entry in entries.items() if key in step.references},
            started_at=self.now,
            earlier_actions=self.state(step).earlier_actions,
        )
        skipped = [need for need in step.needs if self.run.steps[need].status is StepStatus.SKIPPED]
        if skipped and not step.after_skipped:
            state.read = {}
            self.end(step, StepStatus.SKIPPED, because=f"{skipped[0]} was skipped")
        elif step.when and not holds(step.when, self.blackboard.values(step)):
            self.end(step, StepStatus.SKIPPED, because=f"{step.when} does not hold")
        elif step.kind in ("agent", "planner"):
            state.read = {key: entry.version for key, entry in entries.items()}
        return state.status is StepStatus.RUNNING

    def end(self, step: Step, status: StepStatus, error: str | None = None, **fields: Any) -> None:
        self.run.end_step(step.id, status, self.now, error, **fields)

    def fail(self, step: Step, error: Exception) -> None:
        """Also for a fault in reach, which would otherwise be met again in every pass."""
        if not isinstance(error, ReachError):
            logger.error("step_failed trace_id=%s", self.run.trace_id, exc_info=error)
            error = ReachError("the step hit a fault in reach", help="see the server's log")
        self.end(step, StepStatus.FAILED, "; ".join(filter(None, (error.message, error.help))))

    def write(self, step: Step, values: dict[str, Any]) -> dict[str, int]:
        return {
            k: self.blackboard.write(k, step.id, value, self.now) for k, value in values.items()
        }

    def complete(self, step: Step, result: Any, further: dict[str, Any] | None = None) -> None:
        wrote = self.write(step, (further or {}) | {step.key: result})
        self.end(step, StepStatus.COMPLETED, wrote=wrote)

    def conclude(self) -> None:
        """End the run if nothing is under way, and otherwise note when to look at it again."""
        run = self.run
        run.needs_a_pass = False
        if under_way := self.under_way():
            times = [run.deadline, *(self.state(step).expires_at for step in under_way)]
            run.due_at = min((at for at in times if at and at > self.now), default=None)
            return
        run.status, run.error = self._outcome()
        if run.status is RunStatus.COMPLETED:
            try:
                run.answer = self._answer()
            except ReachError as error:
                run.status, run.error = RunStatus.FAILED, f"reply: {error.message}"
        # It stays due until its turn has been told.
        run.finished_at, run.due_at = self.now, None if run.parent_id else self.now
        run.record("workflow", status=run.status, error=run.error)

    def _outcome(self) -> tuple[RunStatus, str | None]:
        run = self.run
        stuck = [step for step in self.workflow.steps if not self.lets_others_on(step)]
        if not stuck:
            return RunStatus.COMPLETED, None
        for status, outcome in _WORST_FIRST.items():
            if run.cancelled_by and status is not StepStatus.UNKNOWN:
                return RunStatus.CANCELLED, self.why_stopping
            for step in stuck:
                if (state := self.state(step)).status is status:
                    return outcome, f'step "{step.id}": {state.error or status}'
        return RunStatus.EXPIRED, self.why_stopping

    def _answer(self) -> str:
        values = self.blackboard.values()
        for wording in self.workflow.reply:
            # Not `holds`: a wording may well compare the result of a step that was skipped.
            if wording.when is None or evaluate(wording.when, values):
                return fill_text(wording.text, values)
        by_id, earlier = self.workflow.by_id, self.workflow.earlier
        replies = [
            (len(earlier[step.id]), entry.written_at, entry.value["text"])
            for entry in self.blackboard.newest().values()
            if (step := by_id.get(entry.step))
            and step.kind in ("agent", "planner")
            and step.key == entry.key
        ]
        return str(max(replies)[2]) if replies else ""
