"""A scenario file: what users say, how the stand-ins answer, and what should come of it."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, NonNegativeInt, field_validator

from reach_cli.config.declaration import Declaration, JsonObject, Seconds, Texts
from reach_cli.config.events import ScriptedEvent
from reach_cli.config.scripted_tool import ToolAttempts, as_attempts, checked_fault
from reach_cli.core.action import ActionStatus
from reach_cli.core.decision import Via
from reach_cli.core.turn import Status

FAULTS = ("timeout", "down", "cut", "bad_reply")

PlatformFault = Literal["busy", "rate_limit", "token_expired", "refused", "cut"]
"""With `cut`, the message arrives and the platform's answer does not."""


class ScriptedHandoff(Declaration):
    capability: str = Field(description="Who takes over, or `human`.")
    reason: str = Field("", description="Passed on to them.")

    @classmethod
    def from_shorthand(cls, value: Any) -> Any:
        return {"capability": value} if isinstance(value, str) else value


class ScriptedAction(Declaration):
    tool: str = Field(description="The tool that the agent asks for.")
    arguments: JsonObject = Field({}, description="Its arguments.")


class ScriptedAttachment(Declaration):
    type: Literal["text_card", "link_card", "image"] = Field(description="Its kind.")
    title: str = Field("", description="A card's title.")
    text: str = Field("", description="A card's text.")
    url: str = Field("", description="A link card's address.")
    image_url: str = Field("", description="The picture.")


class ScriptedReply(Declaration):
    reply_text: str | None = Field(None, description="An echo of the message when absent.")
    need_followup: bool = Field(False, description="The reply is a question.")
    facts: JsonObject = Field({}, description="Remembered in the session.")
    unfilled_slots: Texts = Field((), description="What the agent still needs to know.")
    profile: JsonObject = Field({}, description="Remembered about the user.")
    handoff: ScriptedHandoff | None = Field(None, description="Pass the message on.")
    actions: tuple[ScriptedAction, ...] = Field((), description="Ask for these tools.")
    attachments: tuple[ScriptedAttachment, ...] = Field((), description="Cards and images.")
    needs_review: bool = Field(False, description="Hold the reply for a person.")
    plan: JsonObject | None = Field(None, description="A planner's workflow.")
    delay: Seconds = Field(0, description="How long it takes; past its timeout, it times out.")
    error: str | None = Field(
        None, description="Fail instead: `timeout`, `down`, `cut`, `bad_reply` or an HTTP status."
    )

    @classmethod
    def from_shorthand(cls, value: Any) -> Any:
        return {"reply_text": value} if isinstance(value, str) else value

    @field_validator("error")
    @classmethod
    def _is_a_fault(cls, error: str) -> str:
        return checked_fault(error, FAULTS)


Attempts = Annotated[
    tuple[ScriptedReply, ...],
    BeforeValidator(as_attempts, json_schema_input_type=ScriptedReply | list[ScriptedReply]),
    Field(min_length=1),
]
"""One reply for each call in turn; the last stands for any more."""


class Expectation(Declaration):
    agent: str | None = Field(None, description="Who answers, or `none`.")
    capability: str | None = Field(None, description="The capability that it answers under.")
    via: Via | None = Field(None, description="How the router decides.")
    status: Status | None = Field(None, description="How the turn ends.")
    path: Texts | None = Field(None, description="Every agent that holds the message, in order.")
    answer: str | None = Field(None, description="The whole answer.")
    answer_contains: Texts = Field((), description="Each of these is in the answer.")
    answer_lacks: Texts = Field((), description="None of these is.")
    need_followup: bool | None = Field(None, description="Whether the answer is a question.")
    suggestions: Texts | None = Field(None, description="The agents that a refusal offers.")
    error: str | None = Field(None, description="The error's code, or some of its words.")
    calls: dict[str, NonNegativeInt] = Field({}, description="How often each agent is called.")
    tool_calls: dict[str, NonNegativeInt] = Field({}, description="How often each tool is called.")
    actions: dict[str, ActionStatus] = Field({}, description="How each tool's last action ends.")
    received: JsonObject = Field({}, description="Part of what the last agent is sent.")

    @classmethod
    def from_shorthand(cls, value: Any) -> Any:
        return {"agent": value} if isinstance(value, str) else value


class Setting(Declaration):
    """What a scenario states for all of its turns, and a turn for itself."""

    user_id: str | None = Field(None, description="Who speaks.")
    session_id: str | None = Field(None, description="Turns with another one are another session.")
    caller: str | None = Field(None, description="Who brings the message.")
    channel: str | None = Field(None, description="The channel that rules see.")
    tenant: str | None = Field(None, description="The user's tenant.")
    metadata: JsonObject = Field({}, description="Sent with the message.")
    agents: dict[str, Attempts] = Field({}, description="Each agent's reply, or one for each call.")
    tools: dict[str, ToolAttempts] = Field({}, description="The same for each tool.")
    approval: Literal["approve", "reject", "expire"] | None = Field(
        None, description="What becomes of whatever waits for approval; absent, it goes on waiting."
    )
    settle: Literal["done", "not_done"] | None = Field(
        None, description="What a person finds of an action that ends `unknown`."
    )


class Step(Setting):
    say: str = Field(description="The user's message.")
    wait: Seconds = Field(0, description="Time that passes first.")
    agent_id: str | None = Field(None, description="Ask for this agent by name.")
    capability: str | None = Field(None, description="Ask for this capability by name.")
    events: tuple[ScriptedEvent, ...] = Field((), description="They arrive once the turn waits.")
    platform: tuple[PlatformFault, ...] = Field(
        (), description="With `--channel`: the platform's next sends go wrong in these ways."
    )
    expect: Expectation = Field(default_factory=Expectation)

    @classmethod
    def from_shorthand(cls, value: Any) -> Any:
        return {"say": value} if isinstance(value, str) else value


class Scenario(Setting):
    name: str | None = Field(None, description="Shown in reports; the file's name when absent.")
    description: str = Field("", description="What it shows.")
    actions_enabled: bool | None = Field(None, description="In place of `actions.enabled`.")
    turns: tuple[Step, ...] = Field(min_length=1, description="Played in order.")
