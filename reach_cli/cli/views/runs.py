"""Workflow runs as a table, and one run with its steps and blackboard."""

from collections.abc import Sequence

from reach_cli.cli.output import one_line, show, show_table
from reach_cli.cli.views.trace import duration
from reach_cli.core.action import iso_time
from reach_cli.core.template import as_text
from reach_cli.core.workflow_run import Entry, RunStatus, StepState, StepStatus, WorkflowRun

_NEXT = {
    StepStatus.AWAITING_APPROVAL: "reach actions approve {}",
    StepStatus.AWAITING_SETTLEMENT: "reach actions settle {} --done|--not-done",
}


def show_runs(runs: Sequence[WorkflowRun]) -> None:
    show_table(
        ("run", "workflow", "status", "started", "user", "detail"),
        (
            (
                run.run_id,
                run.workflow,
                run.status,
                iso_time(run.created_at),
                run.message.user_id,
                one_line(run.error or _under_way(run), 60),
            )
            for run in runs
        ),
    )


def _under_way(run: WorkflowRun) -> str:
    steps = run.steps.items()
    return ", ".join(f"{step} {state.status}" for step, state in steps if state.status.is_under_way)


def show_run(run: WorkflowRun, blackboard: Sequence[Entry], options: str) -> None:
    show(f"{run.workflow} {run.run_id}: {run.status}")
    show_table(
        ("step", "status", "attempt", "took", "read", "detail"),
        (
            (
                step,
                state.status,
                state.attempt or None,
                _took(state),
                " ".join(f"{key}@{version}" for key, version in state.read.items()),
                state.error or (state.waits_for if state.seen else None),
            )
            for step, state in run.steps.items()
        ),
    )
    if blackboard:
        show_table(
            ("blackboard", "written by", "value"),
            ((f"{e.key}@{e.version}", e.step, one_line(as_text(e.value), 100)) for e in blackboard),
        )
    for label, text in (("answer", run.answer), ("error", run.error)):
        if text:
            show(f"{label}: {text}")
    for command in _next_commands(run):
        show(f"next: {command}{options}")
    show(f"trace: reach trace {run.trace_id}{options}")


def _took(state: StepState) -> str:
    if state.started_at is None or state.finished_at is None:
        return ""
    return duration((state.finished_at - state.started_at) * 1000)


def _next_commands(run: WorkflowRun) -> list[str]:
    if run.status in (RunStatus.FAILED, RunStatus.EXPIRED):
        return [f"reach workflow retry {run.parent_id or run.run_id}"]
    return [
        _NEXT[state.status].format(state.waits_for)
        for state in run.steps.values()
        if state.status in _NEXT
    ]
