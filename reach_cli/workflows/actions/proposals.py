"""From a request for a write to the record of an action."""

from dataclasses import dataclass
from typing import Any

import orjson

from reach_cli.config.registry import Registry
from reach_cli.config.tool import Tool
from reach_cli.core.action import Action, ActionStatus
from reach_cli.core.errors import Invalid
from reach_cli.core.message import Message, scope_key
from reach_cli.core.turn import new_id
from reach_cli.tools.access import permitted
from reach_cli.tools.arguments import final_arguments
from reach_cli.workflows.actions.definition import definition_of


@dataclass(frozen=True, slots=True)
class Proposal:
    """A write that is permitted and well formed."""

    registry: Registry
    tool: Tool
    arguments: dict[str, Any]
    message: Message
    agent: str | None
    question_of: str | None = None
    """For a question, what asks it."""
    timeout: float | None = None
    """In place of `actions.approval_timeout`."""
    pretend: bool = False

    @classmethod
    def checked(
        cls, registry: Registry, name: str, given: Any, message: Message, agent: str | None
    ) -> "Proposal":
        """Raises Forbidden or Invalid."""
        tool = permitted(registry, name, message, agent)
        if not tool.writes:
            raise Invalid(
                f'tool "{name}" is read-only, so it makes no action',
                help="look things up in a workflow step, or from an `openai` agent",
                place=tool.place("behavior"),
            )
        return cls(registry, tool, final_arguments(tool, given, message), message, agent)

    @property
    def fingerprint(self) -> str:
        """Whatever the session, agent or order of keys. Without a user, the session is one."""
        if self.question_of:
            return scope_key("question", self.question_of)
        message = self.message
        person = (message.tenant, message.caller, message.user_id or message.session_key)
        tool = self.tool
        telling = (*tool.identified_by, *tool.bind) if tool.identified_by else self.arguments
        thing = _canonical({name: self.arguments.get(name) for name in telling})
        arguments = orjson.dumps(thing, option=orjson.OPT_SORT_KEYS).decode()
        return scope_key(*person, tool.name, arguments, "pretend" * self.pretend)

    def action(self, source_ref: str, trace_id: str, now: float, repeat_of: str | None) -> Action:
        settings, message = self.registry.settings.actions, self.message
        patience = self.timeout or settings.approval_timeout
        waits = self.tool.approval == "required" or repeat_of is not None
        action = Action(
            id=new_id("a"),
            tool=self.tool.name,
            status=ActionStatus.AWAITING_APPROVAL if waits else ActionStatus.PENDING,
            arguments=self.arguments,
            definition=definition_of(self.tool),
            fingerprint=self.fingerprint,
            source_ref=source_ref,
            trace_id=trace_id,
            agent=self.agent,
            tenant=message.tenant,
            caller=message.caller,
            user_id=message.user_id,
            session_id=message.session_id,
            created_at=now,
            expires_at=now + (patience if waits else settings.send_timeout),
            repeat_of=repeat_of,
            pretend=self.pretend,
            is_question=self.question_of is not None,
        )
        action.due_at = action.expires_at if waits and not settings.approval_webhook else now
        action.record("requested", now)
        return action


def _canonical(value: Any) -> Any:
    """20.0 is 20, and a null is the same as leaving the argument out."""
    if isinstance(value, dict):
        return {name: _canonical(item) for name, item in value.items() if item is not None}
    if isinstance(value, list):
        return [_canonical(item) for item in value]
    is_whole = isinstance(value, float) and value.is_integer() and abs(value) < 2**53
    return int(value) if is_whole else value
