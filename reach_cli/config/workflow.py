"""A workflow file."""

from fnmatch import fnmatchcase
from functools import cached_property
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, PositiveInt, model_validator

from reach_cli.config.declaration import Declaration, JsonObject, Probability, Seconds, Texts
from reach_cli.config.tool import JmesPath
from reach_cli.core.template import check_template, expressions_in, roots_of

MOST_STEPS = 200
INPUT = "input"
"""The blackboard key that a run starts with. Every step reads it, and none writes it."""

StepKind = Literal["agent", "tool", "approval", "event", "planner"]

_KINDS: dict[StepKind, tuple[str, ...]] = {
    "planner": ("planner", "task", "max_plans"),
    "agent": ("agent", "capability", "task"),
    "tool": ("tool", "arguments"),
    "approval": ("approval", "timeout"),
    "event": ("event", "timeout"),
}


def _check_name(name: str) -> str:
    if not (name.isascii() and name.isidentifier()):
        raise ValueError(
            f'"{name}" cannot be named in an expression; use English letters, digits and _'
        )
    return name


def _quoted(value: Any) -> Any:
    if isinstance(value, dict):
        raise ValueError('expected text; put quotes around a value that starts with "{{"')
    return value


def _listed(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


Name = Annotated[str, Field(max_length=64), AfterValidator(_check_name)]
Template = Annotated[str, BeforeValidator(_quoted), AfterValidator(check_template)]


class AwaitedEvent(Declaration):
    source: str = Field(description="One of the `events` in reach.yaml.")
    type: str = Field(description="The event's type.")
    key: Template = Field(description="What the event must be about: its source's `key`.")


class Step(Declaration):
    id: Name = Field(description="Its name, and the blackboard key of its result.")
    needs: Texts = Field((), description="The steps that come first. The others run at once.")
    when: JmesPath | None = Field(None, description="Unless this holds, the step is skipped.")
    after_skipped: bool = Field(False, description="Run even if a step it needs was skipped.")
    optional: bool = Field(False, description="If it fails or is rejected, the run goes on.")
    writes: Name | None = Field(None, description="Another key for its result.")

    agent: str | None = Field(None, description="Ask this agent.")
    capability: str | None = Field(None, description="Ask the agent that has this capability.")
    task: Template | None = Field(
        None, description="What to ask; the user's message when absent. On its own it is routed."
    )
    tool: str | None = Field(None, description="Use this tool. A write becomes an action.")
    arguments: Annotated[JsonObject, AfterValidator(check_template)] = Field(
        {}, description="The tool's arguments."
    )
    approval: Template | None = Field(None, description="Ask an approver this question.")
    event: AwaitedEvent | None = Field(None, description="Wait for an outside event.")
    timeout: Seconds | None = Field(None, description="How long an approval or event is awaited.")
    planner: str | None = Field(None, description="Ask this agent for steps, and run them.")
    max_plans: PositiveInt = Field(3, le=10, description="How many plans it may offer.")

    @cached_property
    def kind(self) -> StepKind:
        given = self._given()
        if given == {"task"}:
            return "agent"
        return next(kind for kind, keys in _KINDS.items() if given.issubset(keys))

    def _given(self) -> set[str]:
        fields = type(self).model_fields
        keys = {key for keys in _KINDS.values() for key in keys}
        return {key for key in keys if getattr(self, key) != fields[key].default}

    @model_validator(mode="after")
    def _does_one_thing(self) -> Self:
        given = self._given()
        if given <= {"arguments", "timeout", "max_plans"}:
            raise ValueError(
                f'step "{self.id}" does nothing;'
                " give `agent`, `capability`, `task`, `tool`, `approval`, `event` or `planner`"
            )
        fits = any(given.issubset(keys) for keys in _KINDS.values())
        if not fits or ("max_plans" in given and not self.planner):
            keys = " and ".join(f"`{key}`" for key in sorted(given))
            raise ValueError(f'step "{self.id}" has {keys}; a step does one thing, so split it')
        return self

    @property
    def key(self) -> str:
        return self.writes or self.id

    @property
    def expressions(self) -> dict[str, str]:
        """Each of its expressions, with the field that holds it."""
        templates = {"task": self.task, "arguments": self.arguments, "approval": self.approval}
        templates["event"] = self.event.key if self.event else None
        found = {each: name for name, text in templates.items() for each in expressions_in(text)}
        return found | ({self.when: "when"} if self.when else {})

    @cached_property
    def references(self) -> dict[str, str]:
        """The blackboard keys that its expressions look at, each with the field that does."""
        return {root: name for each, name in self.expressions.items() for root in roots_of(each)}


class BlackboardKey(Declaration):
    readers: Texts | None = Field(None, description="Steps that may read it. Absent: later ones.")
    writers: Texts | None = Field(
        None, description="Steps that may write it; an agent does so through its `facts`."
    )


class Trigger(Declaration):
    source: str = Field(description="One of the `events` in reach.yaml.")
    type: str | None = Field(None, description="Only events of this type.")
    when: JmesPath | None = Field(None, description="Only if this holds; the event is `input`.")


class Wording(Declaration):
    text: Template = Field(description="What the user is told.")
    when: JmesPath | None = Field(None, description="Only if this holds.")

    @classmethod
    def from_shorthand(cls, value: Any) -> Any:
        return {"text": value} if isinstance(value, str) else value

    @property
    def expressions(self) -> list[str]:
        return [*expressions_in(self.text), *filter(None, [self.when])]


class Workflow(Declaration):
    name: str = Field(description="How capabilities and commands name the workflow.")
    description: str = Field("", description="What it does.")
    steps: tuple[Step, ...] = Field(max_length=MOST_STEPS, description="In any order; see `needs`.")
    reply: Annotated[
        tuple[Wording, ...],
        BeforeValidator(_listed, json_schema_input_type=str | list[Wording]),
    ] = Field(
        (), description="A completed run's answer: the first that holds, or the last agent's."
    )
    trigger: Trigger | None = Field(None, description="Start a run for each such event.")
    allowed_callers: Texts = Field((), description="Who besides admins may start it by the API.")
    timeout: Seconds = Field(86400, description="After this no step starts or waits any more.")
    reply_wait: Seconds = Field(
        10, description="How long a turn waits for the run before it answers `pending`."
    )
    threshold: Probability = Field(0.75, description="The confidence that routing a task needs.")
    blackboard: dict[Name, BlackboardKey] = Field({}, description="Who reads and writes a key.")
    memory_half_life: Seconds = Field(
        1800, description="A fact loses half its weight in this time, and goes after three."
    )

    @cached_property
    def by_id(self) -> dict[str, Step]:
        return {step.id: step for step in self.steps}

    @cached_property
    def earlier(self) -> dict[str, frozenset[str]]:
        """Each step's needs, and theirs in turn. In a cycle that includes the step itself."""
        found = {}
        for step in self.steps:
            seen: set[str] = set()
            unseen = list(step.needs)
            while unseen:
                if (name := unseen.pop()) not in seen and name in self.by_id:
                    seen.add(name)
                    unseen += self.by_id[name].needs
            found[step.id] = frozenset(seen)
        return found

    def keys_written_by(self, step: Step) -> set[str]:
        granted = (key for key, rule in self.blackboard.items() if step.id in (rule.writers or ()))
        return {step.key, *granted}

    def may_read(self, step_id: str, key: str) -> bool:
        rule = self.blackboard.get(key)
        return rule is None or rule.readers is None or step_id in rule.readers

    def allows(self, caller: str) -> bool:
        return any(fnmatchcase(caller, pattern) for pattern in self.allowed_callers)
