"""An agent file."""

from fnmatch import fnmatchcase
from typing import Any, Literal

from pydantic import Field, PositiveInt

from reach_cli.config.declaration import Declaration, Probability, RateLimit, Seconds, Texts
from reach_cli.config.transport import Transport


class Capability(Declaration):
    id: str = Field(description="`domain.action`, such as `order.track`.")
    description: str = Field("", description="What it covers; the router learns from it.")
    examples: Texts = Field((), description="Messages that ask for it, as users write them.")
    workflow: str | None = Field(None, description="Run this workflow instead of the agent.")

    @classmethod
    def from_shorthand(cls, value: Any) -> Any:
        return {"id": value} if isinstance(value, str) else value


class AccessPolicy(Declaration):
    allowed_callers: Texts | None = Field(
        None, description="Who may use the agent; `*` matches any text. Absent: everyone."
    )
    rate_limit: RateLimit | None = Field(None, description="Over all callers, such as `120/min`.")
    caller_rate_limit: RateLimit | None = Field(None, description="For each caller.")
    may_notify: Texts = Field((), description="Channels on which it may start a message.")

    def allows(self, caller: str) -> bool:
        allowed = self.allowed_callers
        return allowed is None or caller in allowed or any(fnmatchcase(caller, p) for p in allowed)


class ReplyCache(Declaration):
    ttl: Seconds = Field(300, description="How long a reply is reused.")
    scope: Literal["user", "shared"] = Field(
        "user", description="`shared` reuses a reply across the users of one tenant and caller."
    )


class Agent(Declaration):
    name: str = Field(description="How rules, callers and logs name the agent.")
    version: str | None = Field(None, description="Recorded in traces.")
    description: str = Field("", description="What it handles, and what it does not.")
    capabilities: tuple[Capability, ...] = Field(description="Ids, or ids with examples.")
    aliases: Texts = Field((), description="A whole message equal to one goes straight here.")
    examples: Texts = Field((), description="Messages for the agent but no one capability.")
    excludes: Texts = Field((), description="Messages that this agent should not get.")
    threshold: Probability | None = Field(None, description="Replaces the global threshold.")
    cost_rank: int | None = Field(None, description="Makes it one of a pool; lower is cheaper.")
    channels: tuple[Transport, ...] = Field((), description="How the agent is called.")
    access_policy: AccessPolicy = Field(default_factory=AccessPolicy)
    max_concurrency: PositiveInt | None = Field(None, description="Calls at once.")
    queue_timeout: Seconds = Field(5, description="How long a call waits for a free slot.")
    backup: str | None = Field(None, description="The agent that covers while this one is down.")
    on_failure: str | None = Field(None, description="A fixed reply to give instead of an error.")
    waiting_notice: str | None = Field(None, description="Sent once when a turn is slow.")
    waiting_notice_after: Seconds = Field(3, description="How slow that is.")
    context_tokens: PositiveInt = Field(32_000, description="At most 85% of this is sent.")
    cache: ReplyCache | None = Field(None, description="Reuse replies to opening messages.")
    tools: Texts = Field((), description="The tools that it may use.")
