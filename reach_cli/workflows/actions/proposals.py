"""From a request for a write to the record of an action."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from reach_cli.config.registry import Registry
from reach_cli.config.tool import Tool
from reach_cli.core.action import Action, ActionStatus
from reach_cli.core.errors import Invalid
from reach_cli.core.message import Message, scope_key
from reach_cli.core.turn import new_id
from reach_cli.tools.access import permitted
from reach_cli.tools.arguments import final_arguments
from reach_cli.workflows.actions.definition import definition_of
from reach_cli.workflows.actions.sameness import keys_of


@dataclass(frozen=True)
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

    @cached_property
    def keys(self) -> tuple[str, str]:
        """Its gist and its fingerprint, whatever the session, agent or order of arguments."""
        if self.question_of:
            return (key := scope_key("question", self.question_of)), key
        message = self.message
        # Without a user, the session is one.
        person = (message.tenant, message.caller, message.user_id or message.session_key)
        return keys_of(person, self.tool, self.arguments, pretend=self.pretend)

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
            fingerprint=self.keys[1],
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
