"""What people decide about actions. Only the store is needed, so no server has to be running."""

from dataclasses import dataclass
from typing import Any

from reach_cli.config.tool import Actions as ActionSettings
from reach_cli.core.action import Action, ActionStatus, Progress, iso_time
from reach_cli.core.errors import Conflict
from reach_cli.store.records.actions import ActionRecords

_NOTE_CHARACTERS = 2000


@dataclass(frozen=True, slots=True)
class Decider:
    """One person's decisions. Giving the same one twice changes nothing."""

    records: ActionRecords
    settings: ActionSettings
    name: str
    now: float
    note: str | None = None

    async def approve(self, action_id: str, seen: dict[str, Any] | None = None) -> Action:
        """`seen` is the arguments that the person was shown, if they are known."""

        def edit(action: Action) -> None:
            if seen is not None and seen != action.arguments:
                raise Conflict(f"action {action.id} has other arguments than those approved")
            if action.has_been("approved"):
                return
            self._decide(action)
            action.status, action.due_at = ActionStatus.PENDING, self.now
            action.expires_at = self.now + self.settings.approval_timeout
            action.progress = Progress()
            action.record("approved", self.now, by=self.name)
            if action.is_question:
                action.end(ActionStatus.SUCCESS, self.now)

        return await self.records.change(action_id, edit)

    async def reject(self, action_id: str) -> Action:
        def edit(action: Action) -> None:
            if action.status is not ActionStatus.REJECTED:
                self._decide(action)
                action.end(ActionStatus.REJECTED, self.now, by=self.name)

        return await self.records.change(action_id, edit)

    async def withdraw(self, action_id: str) -> Action:
        """Reject it even if it has been approved, as long as it has not been sent."""

        def edit(action: Action) -> None:
            if not action.is_unsent:
                raise Conflict(f"action {action.id} can no longer be withdrawn")
            action.decided_by = self.name
            self._add_note(action)
            action.end(ActionStatus.REJECTED, self.now, by=self.name)

        return await self.records.change(action_id, edit)

    async def settle(self, action_id: str, *, done: bool) -> Action:
        """Say what became of an `unknown` action. Nothing is sent either way."""
        status = ActionStatus.SUCCESS if done else ActionStatus.FAILED

        def edit(action: Action) -> None:
            if action.status is ActionStatus.UNKNOWN:
                self._add_note(action)
                error = None if done else "a person found that it was not done"
                action.end(status, self.now, error, by=self.name)
            elif action.status is not status:
                raise Conflict(
                    f"action {action.id} is {action.status}; only an unknown one is settled"
                )

        return await self.records.change(action_id, edit)

    def _decide(self, action: Action) -> None:
        if action.status is not ActionStatus.AWAITING_APPROVAL:
            by = f", decided by {action.decided_by}" if action.decided_by else ""
            raise Conflict(f"action {action.id} awaits no approval: it is {action.status}{by}")
        if self.now >= action.expires_at:
            raise Conflict(
                f"action {action.id} expired at {iso_time(action.expires_at)}",
                help="the user has to ask again",
            )
        action.decided_by = self.name
        self._add_note(action)

    def _add_note(self, action: Action) -> None:
        if self.note:
            action.note = "\n".join(filter(None, (action.note, self.note[:_NOTE_CHARACTERS])))
