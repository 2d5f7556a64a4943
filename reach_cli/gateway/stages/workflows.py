"""Where a turn meets a workflow: it starts a run and gets its answer, or it is one of its steps."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from reach_cli.config.agent import Agent
from reach_cli.config.workflow import Workflow
from reach_cli.core.action import Action, ActionStatus
from reach_cli.core.errors import Conflict, ReachError
from reach_cli.core.turn import Status
from reach_cli.core.workflow_run import RunStatus, StepStatus, WorkflowRun
from reach_cli.gateway.action_notices import how_things_stand, speaks_chinese
from reach_cli.gateway.memory import Memory
from reach_cli.gateway.run import Run
from reach_cli.gateway.stages.acting import start_actions
from reach_cli.store.patience import patiently
from reach_cli.store.records.runs import Runs
from reach_cli.store.table import require_row
from reach_cli.workflows.dag import plans
from reach_cli.workflows.dag.agent_steps import STEP_REPLY
from reach_cli.workflows.dag.progress import Progress
from reach_cli.workflows.dag.starting import (
    RUN_JOB,
    earlier_actions_of,
    marker_of,
    new_run,
    run_id_of,
    store_new,
)

RUN_ENDED = "run_ended"

_AWAITING_APPROVAL = (
    "Your request is waiting for approval. I will let you know how it goes.",
    "您的请求正在等待审批，有结果后会通知您。",
)
_NOTICES = {
    RunStatus.RUNNING: (
        "Your request is being processed. I will let you know how it goes.",
        "您的请求正在处理中，有结果后会通知您。",
    ),
    RunStatus.COMPLETED: ("Your request has been handled.", "您的请求已处理。"),
    RunStatus.REJECTED: ("Sorry, your request was not approved.", "抱歉，您的请求未通过审批。"),
    RunStatus.FAILED: ("Sorry, your request could not be finished.", "抱歉，您的请求未能完成。"),
    RunStatus.EXPIRED: (
        "Sorry, your request could not be finished in time.",
        "抱歉，您的请求未能按时完成。",
    ),
    RunStatus.CANCELLED: ("Your request was cancelled.", "您的请求已取消。"),
    RunStatus.UNKNOWN: (
        "I cannot yet confirm the outcome of your request. There is no need to ask again.",
        "暂时无法确认您的请求的结果，请勿重复提交。",
    ),
}
_TURN_STATUSES = {
    RunStatus.FAILED: Status.FAILED,
    RunStatus.EXPIRED: Status.EXPIRED,
    RunStatus.UNKNOWN: Status.UNKNOWN,
}


class RunFailed(ReachError):
    status, code = 502, "workflow_failed"


async def start_workflow(run: Run, agent: Agent) -> bool:
    """Whether the capability runs a workflow in place of its agent. If so, the turn has ended."""
    turn, services = run.turn, run.services
    workflow = _workflow_for(run, agent)
    if workflow is None:
        return False
    await start_actions(run)  # Those of an agent that has handed off.
    if run.ended:
        return True
    runs, actions = Runs(services.store), services.actions.records
    earlier = await patiently(lambda: earlier_actions_of(turn, runs))
    started = new_run(run.registry, workflow, run_id_of(turn), turn, services.clock.now(), earlier)
    facts = run.recalled.facts | {k: v for _, said in run.replies for k, v in said.facts.items()}
    given = {"message": run.text, "metadata": turn.message.metadata, "facts": facts}
    started.message = replace(started.message, text=run.text)
    not_forgotten = require_row("turns WHERE turn_id = ?", turn.turn_id)
    with suppress(Conflict):  # The turn started it before a crash.
        await patiently(lambda: services.store.transact(not_forgotten, *store_new(started, given)))
    services.jobs.submit(RUN_JOB, started.run_id)
    turn.agent = agent.name
    if turn.step is None:
        turn.run_id = started.run_id
    # A hop that waited would keep its place from the steps that it waits for.
    patience = 0 if turn.background and not turn.seq else workflow.reply_wait
    stands = await patiently(lambda: runs.at_rest(services.bus, started.run_id, patience))
    tell_outcome(run, stands, await patiently(lambda: actions.several(stands.action_ids)))
    return True


def _workflow_for(run: Run, agent: Agent) -> Workflow | None:
    """Within a workflow its own capability reaches the agent, so that a step can ask it."""
    if not run.registry.workflows:
        return None
    names = {each.workflow for each in agent.capabilities if run.turn.capability in (None, each.id)}
    workflow = run.registry.workflows.get(names.pop() or "") if len(names) == 1 else None
    return None if workflow is None or marker_of(workflow) in run.turn.path else workflow


def tell_outcome(run: Run, stands: WorkflowRun, actions: Sequence[Action]) -> None:
    """The workflow's own reply is given only once all of it has been done."""
    turn, status = run.turn, stands.status
    chinese = speaks_chinese(turn.message.text, stands.answer)
    notice = _NOTICES[status][chinese]
    if status is RunStatus.RUNNING:
        asks = any(step.status is StepStatus.AWAITING_APPROVAL for step in stands.steps.values())
        run.end(Status.PENDING, _AWAITING_APPROVAL[chinese] if asks else notice)
        return
    turn.failure, turn.action_ids = (
        None,
        list(dict.fromkeys([*turn.action_ids, *stands.action_ids])),
    )
    turn.finished_at = turn.finished_at and stands.finished_at
    turn.record(RUN_ENDED, run_id=stands.run_id, status=status, retries=stands.retries)
    if status is RunStatus.COMPLETED:
        if stands.needs_review:
            turn.record("review", status="flagged")
        run.end(Status.COMPLETED, stands.answer or notice)
        return
    if status in _TURN_STATUSES or turn.step:
        cure = f"see: reach workflow show {stands.run_id}"
        run.fail(RunFailed(f'workflow "{stands.workflow}" ended as {status}', help=cure))
    actions = [action for action in actions if not action.is_question]
    # What became of each write is what the user most needs to hear.
    told_all = actions and actions[-1].status is not ActionStatus.SUCCESS
    lines = [how_things_stand(actions, chinese), "" if told_all else notice]
    ending = Status.COMPLETED if actions else _TURN_STATUSES.get(status, Status.COMPLETED)
    run.end(ending, "\n".join(filter(None, lines)))


async def brief_step(run: Run) -> None:
    """A step's agent is told what the step may read, and nothing of any session or other run."""
    turn, services = run.turn, run.services
    if turn.step is None:
        return
    progress = await Progress.load(Runs(services.store), turn.run_id or "", services.clock.now())
    if progress is None or progress.why_stopping:
        reason = progress.why_stopping if progress else None
        run.fail(Conflict(reason or "its run is no longer stored"), Status.EXPIRED)
        return
    step = progress.workflow.by_id[turn.step]
    facts = progress.blackboard.facts_for(step, progress.now)
    if step.planner:
        facts["planning"] = plans.briefing(run.registry, step.planner, turn.message)
    run.memory = Memory(facts=facts)


def keep_step_reply(run: Run) -> None:
    if run.turn.step and run.replies:
        facts = {name: value for _, reply in run.replies for name, value in reply.facts.items()}
        run.turn.record(STEP_REPLY, facts=facts, plan=run.replies[-1][1].plan)
        if run.replies[-1][1].needs_review:
            run.turn.record("review", status="flagged")


def wake_run(run: Run) -> None:
    async def wake() -> None:
        run.services.jobs.submit(RUN_JOB, run.turn.run_id or "")

    if run.turn.step:
        run.afterwards.append(wake)
