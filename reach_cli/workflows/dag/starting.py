"""New runs, and the definitions that runs keep."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any

from reach_cli.config.registry import Registry
from reach_cli.config.tool import Tool
from reach_cli.config.workflow import INPUT, Workflow
from reach_cli.core.errors import NotFound, did_you_mean
from reach_cli.core.message import Message
from reach_cli.core.store import Statement
from reach_cli.core.turn import Turn, new_id, new_trace_id
from reach_cli.core.workflow_run import BLACKBOARD_LIFETIME, Entry, StepState, WorkflowRun
from reach_cli.store.records.runs import Runs, add_run
from reach_cli.store.records.turns import insert_turn, store_outcome
from reach_cli.store.table import require

RUN_JOB = "run"


@lru_cache(maxsize=1024)
def workflow_of(definition: str) -> Workflow:
    return Workflow.model_validate_json(definition)


def _definition_of(tool: Tool) -> str:
    return tool.model_dump_json(exclude_none=True, exclude={"description"})


def as_started(registry: Registry, run: WorkflowRun, name: str) -> Registry:
    """The registry with one tool as the run first knew it. Who may use it is decided today."""
    today, definition = registry.tools.get(name), run.tools.get(name)
    if today is None or definition is None or definition == _definition_of(today):
        return registry
    then = Tool.model_validate_json(definition)
    if then.writes != today.writes:
        return registry
    approval = then.approval if today.approval == "none" else today.approval
    tool = then.model_copy(update={"allowed_callers": today.allowed_callers, "approval": approval})
    return replace(registry, declared_tools=(tool,))


def workflow_named(registry: Registry, name: str) -> Workflow:
    if name not in registry.workflows:
        known = ", ".join(registry.workflows)
        listed = f"use one of: {known}" if known else "declare one in workflows/"
        cure = did_you_mean(name, registry.workflows) or listed
        raise NotFound(f'there is no workflow "{name[:80]}"', help=cure)
    return registry.workflows[name]


def marker_of(workflow: Workflow) -> str:
    """Stands for a workflow in a turn's path, where it counts as a hop and reveals a loop."""
    return f"workflow:{workflow.name}"


def new_run(
    registry: Registry,
    workflow: Workflow,
    run_id: str,
    asker: Turn | WorkflowRun,
    now: float,
    earlier_actions: Sequence[str] = (),
) -> WorkflowRun:
    """A run for whomever a turn is from, or another run is for."""
    tools = filter(None, (registry.tools.get(step.tool or "") for step in workflow.steps))
    run = WorkflowRun(
        run_id=run_id,
        workflow=workflow.name,
        definition=workflow.model_dump_json(exclude_defaults=True),
        message=replace(
            asker.message, agent=None, capability=None, history=(), callback_url=None, reply_to=None
        ),
        turn_id=asker.turn_id,
        trace_id=asker.trace_id,
        path=[*asker.path, marker_of(workflow)],
        created_at=now,
        deadline=now + workflow.timeout,
        keep_until=now + workflow.timeout * BLACKBOARD_LIFETIME,
        steps={step.id: StepState(earlier_actions=[*earlier_actions]) for step in workflow.steps},
        tools={tool.name: _definition_of(tool) for tool in tools},
        due_at=now,
    )
    run.record("workflow", status=run.status)
    return run


async def earlier_actions_of(turn: Turn, runs: Runs) -> list[str]:
    """For the turn of a step that is being retried, what that step has asked for before."""
    if turn.step and (run := await runs.get(turn.run_id or "")):
        return run.steps[turn.step].earlier_actions
    return []


def run_id_of(turn: Turn) -> str:
    """The same each time, so that a turn which is run again finds the run that it started."""
    return f"r_{turn.turn_id.removeprefix('t_')}"


def store_new(run: WorkflowRun, given: Any) -> list[Statement]:
    return add_run(run, [Entry(INPUT, 1, "", 0, given, run.created_at)])


def start_directly(
    registry: Registry,
    workflow: Workflow,
    message: Message,
    given: Any,
    now: float,
    *,
    trace_id: str | None = None,
    dedupe_key: str | None = None,
) -> tuple[WorkflowRun, Sequence[Statement]]:
    """A run that no message was routed to. It gets a pending turn, for its trace and answer."""
    message = replace(message, session_id=message.session_id or new_id("s"))
    turn = Turn(new_id("t"), trace_id or new_trace_id(), message, now, message.session_key)
    turn.background, turn.finished_at, turn.run_id = True, now, run_id_of(turn)
    turn.record("ingress", channel=message.channel, caller=message.caller)
    run = new_run(registry, workflow, turn.run_id, turn, now)
    return run, [
        insert_turn(turn, None, dedupe_key, in_line=False),
        require("EXISTS (SELECT 1 FROM turns WHERE turn_id = ?)", turn.turn_id),
        store_outcome(turn),
        *store_new(run, given),
    ]
