"""Agent and planner steps. Each call is a background turn, which brings its claim and its trace."""

from collections.abc import Awaitable, Callable
from dataclasses import replace
from functools import partial
from typing import Any

from reach_cli.config.registry import Registry
from reach_cli.config.workflow import INPUT, Step
from reach_cli.core.decision import Conversation, Decision, RoutingContext
from reach_cli.core.errors import Invalid, NotFound
from reach_cli.core.jobs import HOP_JOB
from reach_cli.core.message import scope_key
from reach_cli.core.store import Store
from reach_cli.core.template import as_text, fill_text
from reach_cli.core.turn import Status, Turn, new_id
from reach_cli.core.workflow_run import RunStatus, StepStatus
from reach_cli.store.records.runs import Runs, save_run
from reach_cli.store.records.turns import Turns, insert_turn
from reach_cli.workflows.actions.actions import Actions
from reach_cli.workflows.dag import plans
from reach_cli.workflows.dag.blackboard import Blackboard
from reach_cli.workflows.dag.progress import Progress
from reach_cli.workflows.dag.starting import RUN_JOB, new_run, store_new, workflow_of
from reach_cli.workflows.dag.tool_steps import step_status_of, withdrawn

STEP_REPLY = "step_reply"
"""The event in which a step's turn keeps the `facts` and the `plan` that its agent gave."""

Route = Callable[[str, RoutingContext], Awaitable[Decision]]

_TURN_ENDS = {Status.UNKNOWN: StepStatus.UNKNOWN, Status.EXPIRED: StepStatus.EXPIRED}


class AgentSteps:
    def __init__(
        self, store: Store, actions: Actions, registry: Callable[[], Registry], route: Route
    ) -> None:
        self._turns, self._runs, self._actions = Turns(store), Runs(store), actions
        self._registry, self._route = registry, route

    async def start(self, progress: Progress, step: Step) -> None:
        task = _task(progress, step)
        if step.planner:
            self._ask_planner(progress, step, task)
        elif step.agent or step.capability:
            _ask(progress, step, task, step.agent, step.capability)
        else:
            decision = await self._routed(progress, step.id, task)
            _ask(progress, step, task, decision.matched_agent, decision.matched_capability)

    async def _routed(self, progress: Progress, step_id: str, task: str) -> Decision:
        """A wrong agent does more harm than none, so there is no fallback."""
        run, threshold = progress.run, progress.workflow.threshold
        decision = await self._route(task, run.message.routing_context(Conversation()))
        fields = {"agent": decision.matched_agent, "confidence": decision.confidence}
        run.record("task_routed", step=step_id, threshold=threshold, **fields)
        if not decision.routed or decision.confidence < threshold:
            nearest = ", ".join(f"{c.agent} {c.confidence:.2f}" for c in decision.candidates)
            raise Invalid(
                f"no agent fits the task with a confidence of {threshold}"
                + (f" (nearest: {nearest})" if nearest else ""),
                help="reword or split the task",
            )
        return decision

    def _ask_planner(self, progress: Progress, step: Step, task: str) -> None:
        progress.state(step).plans += 1
        _ask(progress, step, task, step.planner, None)

    async def follow(self, progress: Progress, step: Step) -> None:
        state = progress.state(step)
        if state.waits_for and state.waits_for.startswith("r_"):
            return await self._follow_plan(progress, step, state.waits_for)
        turn = await self._turns.get(state.waits_for or "")
        if turn is None:
            return progress.end(step, StepStatus.UNKNOWN, "its turn is no longer stored")
        state.action_ids = turn.action_ids
        if turn.status is Status.PENDING:
            state.status = _under_way(turn.finished_at is not None)
            await self._withdraw_if_stopping(progress, turn)
            return None
        if setback := await self._setback(turn):
            return progress.end(step, *setback)
        progress.run.needs_review |= any(each["event"] == "review" for each in turn.events)
        said = next((each for each in turn.events if each["event"] == STEP_REPLY), {})
        if step.planner:
            return await self._take_plan(progress, step, said.get("plan"), turn.answer)
        facts, mine = said.get("facts", {}), progress.workflow.keys_written_by(step) - {step.key}
        result = {
            "text": turn.answer,
            # A declared key is shared only through the blackboard, where its rules apply.
            "facts": {k: v for k, v in facts.items() if k not in progress.workflow.blackboard},
            "need_followup": turn.need_followup,
        }
        return progress.complete(step, result, {k: v for k, v in facts.items() if k in mine})

    async def _withdraw_if_stopping(self, progress: Progress, turn: Turn) -> None:
        if progress.why_stopping:
            for action in await self._actions.records.several(turn.action_ids):
                await withdrawn(self._actions, action, turn.turn_id, progress.why_stopping)

    async def _setback(self, turn: Turn) -> tuple[StepStatus, str] | None:
        """A turn may be `completed` with a fixed reply, or with the news that an action failed."""
        for action in await self._actions.records.several(turn.action_ids):
            if (status := step_status_of(action)) is not StepStatus.COMPLETED:
                status = StepStatus.UNKNOWN if status.is_under_way else status
                return status, f"action {action.id} is {action.status}"
        if turn.failure:
            return _TURN_ENDS.get(turn.status, StepStatus.FAILED), turn.failure.detail
        if turn.status is not Status.COMPLETED:
            reason = turn.decision and turn.decision.reason
            return StepStatus.FAILED, f"its turn ended as {turn.status}: {reason or turn.answer}"
        return None

    async def _take_plan(self, progress: Progress, step: Step, offered: Any, text: str) -> None:
        """Nothing of a plan runs until all of it has passed."""
        run, state = progress.run, progress.state(step)
        if progress.why_stopping:
            return progress.end(step, StepStatus.EXPIRED, progress.why_stopping)
        registry = self._registry()
        try:
            plan = plans.checked(offered, text, progress, step, registry)
            route = partial(self._routed, progress)
            plan = await plans.with_agents(plan, route, step.planner or "", registry)
        except plans.BadPlan as refusal:
            run.record("plan_refused", step=step.id, reasons=refusal.reasons)
            if state.plans >= step.max_plans:
                raise
            return self._ask_planner(progress, step, refusal.after(_task(progress, step)))
        child = new_run(registry, plan, new_id("r"), run, progress.now, state.earlier_actions)
        child.parent_id, child.planner, child.path = run.run_id, step.planner, run.path
        child.deadline, child.keep_until = run.deadline, run.keep_until
        state.waits_for, state.seen = child.run_id, child.status.value
        progress.also_write += store_new(child, _plan_input(progress, step))
        return progress.to_submit.append((RUN_JOB, child.run_id))

    async def _follow_plan(self, progress: Progress, step: Step, child_id: str) -> None:
        child = await self._runs.get(child_id)
        if child is None:
            raise NotFound("its planned run is no longer stored")
        progress.state(step).action_ids = child.action_ids
        if child.status is RunStatus.COMPLETED:
            entries = await self._runs.blackboard(child_id)
            results = Blackboard(workflow_of(child.definition), child, entries).values()
            results.pop(INPUT, None)
            progress.run.needs_review |= child.needs_review
            progress.complete(step, {"text": child.answer, "steps": results})
        elif child.status is RunStatus.CANCELLED:
            progress.end(step, StepStatus.EXPIRED, child.error)
        elif child.status is not RunStatus.RUNNING:
            progress.end(step, StepStatus(child.status.value), child.error)
        elif progress.run.cancelled_by and not child.cancelled_by:
            child.cancelled_by = progress.run.cancelled_by
            child.ask_for_a_pass(progress.now)
            progress.also_write += save_run(child)
            progress.to_submit.append((RUN_JOB, child_id))
        else:
            progress.state(step).status = _under_way(child.is_at_rest)


def _under_way(at_rest: bool) -> StepStatus:
    return StepStatus.AWAITING_OTHERS if at_rest else StepStatus.RUNNING


def _task(progress: Progress, step: Step) -> str:
    values = progress.blackboard.values(step)
    if step.task:
        return fill_text(step.task, values)
    return progress.run.message.text or as_text(values.get(INPUT))


def _plan_input(progress: Progress, step: Step) -> dict[str, Any]:
    """The run's own input, and beside it whatever else the planner could read."""
    values = progress.blackboard.values(step)
    given = values.pop(INPUT, None)
    return (given if isinstance(given, dict) else {}) | values


def _ask(
    progress: Progress, step: Step, task: str, agent: str | None, capability: str | None
) -> None:
    run, state = progress.run, progress.state(step)
    message = replace(run.message, text=task, agent=agent, capability=capability)
    # Apart from the user's session: a step neither waits for it nor adds to its memory.
    turn = Turn(new_id("t"), run.trace_id, message, progress.now, scope_key("run", run.run_id))
    turn.background, turn.path, turn.run_id, turn.step = True, list(run.path), run.run_id, step.id
    turn.record("ingress", channel=message.channel, caller=message.caller, step=step.id)
    turn.events[0]["parent_turn_id"] = run.turn_id
    state.status, state.waits_for, state.seen = StepStatus.RUNNING, turn.turn_id, turn.status.value
    progress.also_write.append(insert_turn(turn, None, None, in_line=False))
    progress.to_submit.append((HOP_JOB, turn.turn_id))
