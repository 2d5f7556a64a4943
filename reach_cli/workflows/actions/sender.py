"""Sends approved actions. Each attempt is claimed in the store before it leaves."""

import time
from collections.abc import Callable
from dataclasses import dataclass

from reach_cli.config.registry import Registry
from reach_cli.config.tool import StatusLookup, Tool
from reach_cli.core.action import Action, ActionStatus
from reach_cli.core.clock import Clock
from reach_cli.core.errors import CallFailed, Forbidden, ReachError
from reach_cli.core.logs import logger
from reach_cli.core.message import Message
from reach_cli.store.patience import patiently
from reach_cli.store.records.actions import ActionRecords
from reach_cli.store.records.leases import Lease
from reach_cli.tools.access import permitted
from reach_cli.tools.call import Answer, Call, NotDoneYet, Send
from reach_cli.tools.questions import pass_precheck, took_effect
from reach_cli.tools.toolbox import HeldBack, Toolbox
from reach_cli.workflows.actions import outcomes
from reach_cli.workflows.actions.definition import tool_of

_STALE_CLAIM_SECONDS = 5


@dataclass(frozen=True, slots=True)
class Sender:
    records: ActionRecords
    toolbox: Toolbox
    lease: Lease
    clock: Clock
    registry: Callable[[], Registry]

    async def step(self, action: Action) -> Action | None:
        """Take a pending action one step on. None if somebody else has it, or has changed it.

        Within one process, the caller must not run two steps of one action at once.
        """
        tool, now = tool_of(action.definition), self.clock.now()
        send_timeout = self.registry().settings.actions.send_timeout
        action.expires_at = min(action.expires_at, now + send_timeout)
        may_repeat = tool.idempotent and action.progress.may_retry
        if action.owner:
            own = action.owner == self.lease.owner
            if not own and not await self.records.owner_has_gone(action):
                return None
            outcomes.sender_lost(action, tool, now, surely_dead=own or self.lease.sees_deaths)
        elif action.in_doubt and tool.status_lookup and not may_repeat:
            await self._look_up(action, tool, tool.status_lookup)
        elif action.forgotten:
            outcomes.stop_sending(action, tool, ActionStatus.REJECTED, "its user is forgotten", now)
        elif now >= action.expires_at:
            why = ": ".join(filter(None, ("it could not be sent in time", action.error)))
            outcomes.stop_sending(action, tool, ActionStatus.EXPIRED, why, now)
        elif send := await self._prepare(action, tool):
            return await self._send(action, tool, send)
        return action if await self.records.save(action) else None

    async def _prepare(self, action: Action, tool: Tool) -> Send | None:
        """The step that sends; or None, with the reason noted in the action."""
        note_failure = outcomes.not_sent
        try:
            self._check_permission(action)
            # After an attempt in doubt, a refusal might only mean that it has worked.
            if not action.in_doubt:
                await pass_precheck(self.toolbox, tool, action)
            note_failure = outcomes.attempt_failed
            return await self.toolbox.prepare(Call.about(action, tool))
        except HeldBack as held:
            action.error = held.message
            action.due_at = min(self.clock.now() + (held.retry_after or 0), action.expires_at)
        except ReachError as error:
            note_failure(action, tool, error, self.clock.now())
        return None

    def _check_permission(self, action: Action) -> None:
        """By today's files, whatever the action started with."""
        asker = Message("", caller=action.caller)
        tool = permitted(self.registry(), action.tool, asker, action.agent)
        if not tool.writes:
            raise Forbidden(f'tool "{tool.name}" is no longer declared to write')
        if tool.approval == "required" and action.decided_by is None:
            raise Forbidden(f'tool "{tool.name}" has come to need approval, which this never had')

    async def _send(self, action: Action, tool: Tool, send: Send) -> Action | None:
        owner, claimed_at = self.lease.owner, time.time()
        outcomes.claimed(action, tool, owner, self.clock.now())
        if not await self.records.save(action):
            return None
        outcome = await self._attempt(action, send, claimed_at)

        def note(latest: Action) -> None:
            if isinstance(outcome, Answer):
                outcomes.succeeded(latest, tool, outcome, self.clock.now())
            elif isinstance(outcome, NotDoneYet) and latest.owner == owner:
                outcomes.accepted(latest, tool, outcome, self.clock.now())
            elif latest.owner == owner:
                outcomes.attempt_failed(latest, tool, outcome, self.clock.now())

        # What is known of a write is never dropped, however long the store is away.
        return await patiently(lambda: self.records.change(action.id, note))

    async def _attempt(self, action: Action, send: Send, claimed_at: float) -> Answer | ReachError:
        if time.time() - claimed_at > _STALE_CLAIM_SECONDS or not self.lease.is_held:
            message = "this process stalled, and another may have taken the action over"
            return CallFailed(message, maybe_sent=False, passing=True)
        try:
            self._check_permission(action)  # Once more, since preparing may have taken a while.
            return await send()
        except ReachError as error:
            return error
        except Exception:
            logger.exception("action_faulted action_id=%s", action.id)
            return CallFailed("a fault in reach; see the server's log")

    async def _look_up(self, action: Action, tool: Tool, lookup: StatusLookup) -> None:
        asked_at = self.clock.now()
        witness = await self.records.last_success(action)
        try:
            done = await took_effect(self.toolbox, tool, lookup, action, witness)
        except ReachError as error:
            outcomes.lookup_unclear(action, tool, error, self.clock.now())
            return
        if done:
            action.end(ActionStatus.SUCCESS, self.clock.now(), by="status lookup")
        else:
            outcomes.found_absent(action, asked_at, self.clock.now())
