"""A planner's steps, put through the checks that a workflow file gets, and a few more."""

from collections.abc import Awaitable, Callable, Iterator
from typing import Any

import orjson
from pydantic import ValidationError

from reach_cli.config.registry import Registry
from reach_cli.config.tool_schema import offered_schema
from reach_cli.config.workflow import Step, Wording, Workflow
from reach_cli.core.decision import Decision
from reach_cli.core.errors import Invalid
from reach_cli.core.message import Message
from reach_cli.core.template import only_selects
from reach_cli.lint import workflow_checks
from reach_cli.tools.access import offered
from reach_cli.workflows.dag.progress import Progress

MOST_PLANNED_STEPS = 20
_MOST_REASONS = 10

_HOW_TO_PLAN = (
    'Answer with one JSON object, {"steps": [...]}. A step has an "id", optionally "needs" (ids of'
    ' steps that come first) and "when" (JMESPath), and one of: "task" (one thing for one agent,'
    ' in plain words), "tool" with "arguments", or "approval" (a question for a person). In any'
    " text, {{ id.path }} is a result of an earlier step; an agent's is {{ id.text }}."
)


class BadPlan(Invalid):
    def __init__(self, reasons: list[str]) -> None:
        self.reasons = reasons[:_MOST_REASONS]
        super().__init__(f"the planner gave no usable plan: {'; '.join(self.reasons)}")

    def after(self, task: str) -> str:
        reasons = "".join(f"\n- {reason}" for reason in self.reasons)
        return f"{task}\n\nYour last plan was refused, and none of it ran. Plan again:{reasons}"


def briefing(registry: Registry, planner: str, message: Message) -> dict[str, Any]:
    """What a planner needs to know, whether it is a model or a program."""
    return {
        "format": _HOW_TO_PLAN,
        "agents": {
            agent.name: agent.description or [each.id for each in agent.capabilities]
            for agent in registry.agents.values()
            if agent.name != planner
            and all(map(agent.access_policy.allows, (planner, message.caller)))
        },
        "tools": {
            tool.name: {"description": tool.description, "parameters": offered_schema(tool)}
            for tool in offered(registry, planner, message)
        },
    }


def checked(plan: Any, text: str, progress: Progress, step: Step, registry: Registry) -> Workflow:
    """From the reply's `plan`, or else the JSON in its text. Raises BadPlan."""
    fields, parent = plan or _json_in(text), progress.workflow
    if further := sorted(fields.keys() - {"steps", "reply"}):
        raise BadPlan([f'a plan has "steps" and perhaps "reply", but no "{further[0]}"'])
    if isinstance(fields.get("steps"), list) and len(fields["steps"]) > MOST_PLANNED_STEPS:
        raise BadPlan([f"a plan has at most {MOST_PLANNED_STEPS} steps"])
    inherited = parent.model_dump(include={"timeout", "threshold", "memory_half_life"})
    try:
        workflow = Workflow.model_validate(
            {**fields, **inherited, "name": f"{parent.name}/{step.id}"}
        )
    except ValidationError as error:
        raise BadPlan(
            [f"{'.'.join(map(str, each['loc']))}: {each['msg']}" for each in error.errors()]
        ) from None
    reasons = [
        "; ".join(filter(None, (finding.message, finding.help)))
        for check in workflow_checks.ALL
        for finding in check(workflow, registry)
    ]
    reasons += _beyond_its_rights(workflow, step.planner or "", progress.run.message, registry)
    if reasons:
        raise BadPlan(reasons)
    return workflow


def _json_in(text: str) -> dict[str, Any]:
    """Models put a code fence or a sentence around it."""
    try:
        fields: dict[str, Any] = orjson.loads(text[text.find("{") : text.rfind("}") + 1])
    except orjson.JSONDecodeError:
        raise BadPlan(['the answer holds no JSON object with "steps"']) from None
    return fields


def _beyond_its_rights(
    plan: Workflow, planner: str, message: Message, registry: Registry
) -> Iterator[str]:
    tools = {tool.name for tool in offered(registry, planner, message)}
    parts: list[Step | Wording] = [*plan.steps, *plan.reply]
    for expression in (each for part in parts for each in part.expressions):
        if not only_selects(expression):
            yield f"`{expression}`: a plan's expressions only pick and compare values"
    for step in plan.steps:
        if step.kind in ("planner", "event"):
            yield f'step "{step.id}": a plan cannot have `{step.kind}` steps'
        if step.tool in registry.tools and step.tool not in tools:
            yield f'step "{step.id}": the planner may not use tool "{step.tool}" here'
        if step.kind == "agent" and not step.task:
            yield f'step "{step.id}" has no `task`'


async def with_agents(
    plan: Workflow,
    route: Callable[[str, str], Awaitable[Decision]],
    planner: str,
    registry: Registry,
) -> Workflow:
    """The plan with an agent for each task. Raises BadPlan for tasks that have none."""
    steps, reasons = [], []
    for step in plan.steps:
        chosen = {}
        if step.kind == "agent" and not (step.agent or step.capability):
            try:
                decision = await route(step.id, step.task or "")
                chosen = {
                    "agent": decision.matched_agent,
                    "capability": decision.matched_capability,
                }
            except Invalid as error:
                reasons.append(f'step "{step.id}": {error.message}; {error.help}')
        steps.append(fields := step.model_dump(exclude_defaults=True) | chosen)
        named = registry.agents.get(fields.get("agent") or "")
        for agent in [named] if named else registry.owners.get(step.capability or "", ()):
            if not agent.access_policy.allows(planner):
                reasons.append(f'step "{step.id}": the planner may not use agent "{agent.name}"')
    if reasons:
        raise BadPlan(reasons)
    return Workflow.model_validate(plan.model_dump(mode="json") | {"steps": steps})
