"""Records actions, and moves each on when it is due."""

import asyncio
import logging
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

from reach_cli.config.registry import Registry
from reach_cli.config.tool import Tool
from reach_cli.core.action import Action, ActionStatus
from reach_cli.core.bus import Bus
from reach_cli.core.errors import Conflict, NotFound, ReachError
from reach_cli.core.jobs import JobKind, Jobs
from reach_cli.core.logs import log
from reach_cli.core.message import Message
from reach_cli.core.store import Statement, Store
from reach_cli.core.turn import Turn
from reach_cli.core.watching import watch
from reach_cli.resilience.outbound import Outbound
from reach_cli.store.records.actions import ActionRecords
from reach_cli.store.records.held_replies import await_action
from reach_cli.store.records.leases import Lease
from reach_cli.store.records.runs import Runs
from reach_cli.tools.questions import PrecheckRefused, pass_precheck
from reach_cli.tools.toolbox import Toolbox
from reach_cli.workflows.actions import outcomes
from reach_cli.workflows.actions.approval_webhook import request_approval
from reach_cli.workflows.actions.decisions import Decider
from reach_cli.workflows.actions.proposals import Proposal
from reach_cli.workflows.actions.sender import Sender
from reach_cli.workflows.dag.starting import earlier_actions_of

_JOB = "action"
_RACES = 5
_MOST_DUE = 10_000
# So that a backlog, after a restart or a run of approvals, does not hit a tool all at once.
_AT_ONCE_PER_TOOL = 64

Also = Callable[[str], Sequence[Statement]]
"""Given an action's id, the statements to commit with the request for it."""


class Actions:
    def __init__(
        self,
        store: Store,
        lease: Lease,
        bus: Bus,
        jobs: Jobs,
        outbound: Outbound,
        toolbox: Toolbox,
        registry: Callable[[], Registry],
    ) -> None:
        self.records = ActionRecords(store)
        self.observers: list[Callable[[Action], None]] = []
        """Told of each status that this process gives an action."""
        self._store, self._lease, self._bus, self._jobs = store, lease, bus, jobs
        self._outbound, self._toolbox, self._registry = outbound, toolbox, registry
        self._now = outbound.clock.now
        self._sender = Sender(self.records, toolbox, lease, outbound.clock, registry)
        self._slots: dict[str, asyncio.Semaphore] = defaultdict(
            lambda: asyncio.Semaphore(_AT_ONCE_PER_TOOL)
        )
        jobs.register(JobKind(_JOB, self._advance, self._due))

    async def propose(
        self,
        proposal: Proposal,
        *,
        source_ref: str,
        trace_id: str,
        also: Also = lambda _: (),
        earlier: Sequence[str] = (),
    ) -> Action:
        """Record a write; or give the action for the same thing that is open or has this source.

        `earlier` is the actions of a workflow step before it was retried.
        """
        proposal = replace(proposal, pretend=self._toolbox.pretends)
        gist, fingerprint = proposal.keys
        for _ in range(_RACES):
            alike = await self.records.like(gist, source_ref, self._now())
            exact = [each for each in alike if each.fingerprint == fingerprint]
            same = [each for each in exact if each.source_ref == source_ref]
            if same := same or [each for each in exact if each.status.is_open]:
                if statements := also(same[0].id):
                    await self._store.transact(*statements)
                return same[0]
            repeat_of = _first_with_effect(alike) or await self._done_among(earlier, proposal.tool)
            action = proposal.action(source_ref, trace_id, self._now(), repeat_of)
            await self._spare_the_approver(proposal, action)
            if await self.records.add(action, gist, also(action.id)):
                self.announce(action)
                return action
        raise Conflict("the action was not recorded: what asked for it has ended")

    async def propose_in(self, turn: Turn, proposal: Proposal) -> Action:
        """The same for a running turn, whose reply then waits for the action."""
        also = partial(await_action, turn, self._lease.owner)
        earlier = await earlier_actions_of(turn, Runs(self._store))
        action = await self.propose(
            proposal, source_ref=turn.turn_id, trace_id=turn.trace_id, also=also, earlier=earlier
        )
        if action.id not in turn.action_ids:
            turn.action_ids.append(action.id)
        return action

    async def ask(
        self,
        question: str,
        message: Message,
        *,
        source_ref: str,
        trace_id: str,
        title: str,
        timeout: float | None = None,
        also: Also = lambda _: (),
    ) -> Action:
        """Put a question to the approvers, once for each source. A yes ends it as `success`."""
        asked = {"question": question}
        proposal = Proposal(
            self._registry(), Tool(name=title), asked, message, None, source_ref, timeout
        )
        return await self.propose(proposal, source_ref=source_ref, trace_id=trace_id, also=also)

    async def wait(self, ids: Sequence[str], timeout: float) -> list[Action]:
        """The actions once none is being sent, or as they stand when the time is up."""
        return await watch(
            self._bus,
            [f"action:{action_id}" for action_id in ids],
            partial(self.records.several, ids),
            lambda actions: all(each.status is not ActionStatus.PENDING for each in actions),
            timeout,
        )

    def decider(self, name: str, note: str | None = None) -> Decider:
        """Pass what it decides to `announce`."""
        return Decider(self.records, self._registry().settings.actions, name, self._now(), note)

    def announce(self, action: Action) -> Action:
        """Act on a new status now. Without this, it is acted on within a second."""
        level = logging.WARNING if action.status is ActionStatus.UNKNOWN else logging.INFO
        fields = {"tool": action.tool, "status": action.status.value, "trace_id": action.trace_id}
        log("action", level, action_id=action.id, **fields)
        if action.due_at is not None and action.due_at <= self._now():
            self._jobs.submit(_JOB, action.id)
        self._bus.publish(f"action:{action.id}")
        for observe in self.observers:
            observe(action)
        return action

    async def _done_among(self, ids: Sequence[str], tool: Tool) -> str | None:
        """Whatever its age or arguments. One that has been deleted may have been a success."""
        found = await self.records.several(ids)
        deleted = set(ids) - {each.id for each in found}
        done = _first_with_effect([each for each in found if each.tool == tool.name])
        return done or min(deleted, default=None)

    async def _spare_the_approver(self, proposal: Proposal, action: Action) -> None:
        """Nobody is asked about what the precheck refuses. It runs again before sending."""
        if action.status is ActionStatus.AWAITING_APPROVAL:
            with suppress(ReachError):
                try:
                    await pass_precheck(self._toolbox, proposal.tool, action)
                except PrecheckRefused as refused:
                    outcomes.not_sent(action, proposal.tool, refused, self._now())

    async def _due(self) -> list[str]:
        owner, pretends = self._lease.owner, self._toolbox.pretends
        return await self.records.due(self._now(), owner, _MOST_DUE, only_pretend=pretends)

    async def _advance(self, action_id: str) -> float | None:
        try:
            action = await self.records.get(action_id)
        except NotFound:
            return None
        if action.due_at is None or (self._toolbox.pretends and not action.pretend):
            return None
        if action.due_at <= self._now():
            before = action.status
            async with self._slots[action.tool]:
                stepped = await self._step(action)
            if stepped is None:
                return None
            action = stepped if stepped.status is before else self.announce(stepped)
        if action.status is ActionStatus.PENDING and action.due_at is not None:
            return max(action.due_at - self._now(), 0)
        return None

    async def _step(self, action: Action) -> Action | None:
        webhook = self._registry().settings.actions.approval_webhook
        if action.pretend and not self._toolbox.pretends:
            action.end(ActionStatus.EXPIRED, self._now(), "it was asked for in a demo")
        elif action.status is ActionStatus.PENDING:
            return await self._sender.step(action)
        elif self._now() >= action.expires_at:
            action.end(ActionStatus.EXPIRED, self._now(), "nobody approved it in time")
        elif webhook and not action.pretend:
            await request_approval(self._outbound, webhook, action)
        else:
            action.due_at = action.expires_at
        return action if await self.records.save(action) else None


def _first_with_effect(actions: Sequence[Action]) -> str | None:
    """The id of one that was done, or may yet be."""
    counted = (a for a in actions if a.status.is_open or a.status is ActionStatus.SUCCESS)
    return next((action.id for action in counted), None)
