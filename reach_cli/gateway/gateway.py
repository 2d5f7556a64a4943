"""Takes a turn from its message to its stored outcome, in its session's order."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

from cachetools import LRUCache

from reach_cli.config.registry import Registry
from reach_cli.core import bounds
from reach_cli.core.decision import Decision
from reach_cli.core.errors import Conflict, RateLimited, ReachError, StoreUnavailable
from reach_cli.core.jobs import TURN_JOB
from reach_cli.core.message import Message
from reach_cli.core.randomness import random_hex
from reach_cli.core.reply import TextSink
from reach_cli.core.store import Statement
from reach_cli.core.tasks import in_step
from reach_cli.core.turn import Status, Turn, new_id, new_trace_id
from reach_cli.core.watching import watch
from reach_cli.gateway import pipeline
from reach_cli.gateway.credentials import without_credentials
from reach_cli.gateway.memory import Memory
from reach_cli.gateway.run import Run
from reach_cli.gateway.scoring import Scorer
from reach_cli.gateway.services import Services
from reach_cli.gateway.stages.deciding import decide
from reach_cli.routing.router import Router
from reach_cli.store.patience import patiently
from reach_cli.store.records import sessions
from reach_cli.store.records.turns import Standing, Turns

_ENDING = pipeline.CONCLUDE + pipeline.DELIVER
_POLL_SECONDS_A_PLACE = 0.03
_LONGEST_POLL_SECONDS = 2


class Duplicate(Conflict):
    """The dedupe key has been used; `first` is the turn that has it."""

    def __init__(self, first: Turn, again: Message) -> None:
        super().__init__("this request has been received before")
        self.first, self.again = first, again


class Interrupted(ReachError):
    status, code = 502, "interrupted"


class Gateway:
    def __init__(self, router: Router, services: Services) -> None:
        self.services = services
        self.use(router)
        self.turns = Turns(services.store)
        self.running: dict[str, Run] = {}
        """The turns that this process has in hand."""
        # Refused because the store was away, though it may have committed them.
        self._never_started: LRUCache[str, str] = LRUCache(10_000)

    def use(self, router: Router) -> None:
        """New turns use this router and its registry; running ones keep theirs."""
        self.scorer = Scorer(router)
        self.registry: Registry = router.registry

    async def handle(self, message: Message, *, trace_id: str | None = None) -> Turn:
        """One synchronous turn. What goes wrong once it is stored is in the turn, not raised."""
        return await self.answer(self.open(message, trace_id=trace_id))

    def open(
        self,
        message: Message,
        *,
        trace_id: str | None = None,
        parent: tuple[Turn, Sequence[str]] | None = None,
        on_text: TextSink | None = None,
    ) -> Run:
        """A new turn, not yet stored. With a `parent` and the path so far, it is a hop of it."""
        if not message.session_id:
            message = replace(message, session_id=f"s_{random_hex(12)}")
        if message.metadata:
            message = replace(message, metadata=without_credentials(message.metadata))
        session_key = parent[0].session_key if parent else message.session_key
        now = self.services.clock.now()
        turn = Turn(new_id("t"), trace_id or new_trace_id(), message, now, session_key)
        turn.record("ingress", channel=message.channel, caller=message.caller)
        if parent:
            turn.path = list(parent[1])
            turn.events[0]["parent_turn_id"] = parent[0].turn_id
        return self.run_of(turn, on_text)

    def run_of(self, turn: Turn, on_text: TextSink | None = None) -> Run:
        return Run(turn, self.services, self.scorer, self.registry, turn.message.text, on_text)

    async def decide(self, run: Run) -> Decision:
        """Route a new turn and trace the decision, with no session and no agent."""
        turn, run.memory = run.turn, Memory()
        turn.registry_version = run.registry.version
        await self._limit(run)
        decision = await decide(run)
        run.end(Status.COMPLETED if decision.matched_agent else Status.REFUSED)
        turn.agent, turn.capability = decision.matched_agent, decision.matched_capability
        turn.finished_at = self.services.clock.now()
        await self.turns.add_finished(turn)
        for observe in self.services.observers:
            observe(turn)
        return decision

    async def say(self, run: Run) -> None:
        """Store and deliver an ended turn that answers no message, such as a person's reply."""
        turn = run.turn
        for stage in pipeline.DELIVER:
            await pipeline.run_stage(stage, run)
        turn.finished_at = self.services.clock.now()
        for_history = sessions.add_late_answer(turn.session_key, turn.answer)
        await self.turns.add_finished(turn, [for_history, *run.also_write])
        self._announce(run, to_listeners=True)

    async def _limit(self, run: Run) -> None:
        rate, caller = run.registry.settings.safety.caller_rate_limit, run.turn.message.caller
        if rate and (wait := await self.services.outbound.limiter.hit(f"caller {caller}", rate)):
            raise RateLimited(f'caller "{caller}" is over its rate of {rate}', retry_after=wait)

    async def admit(self, run: Run, *, owned: bool, dedupe_key: str | None = None) -> Standing:
        """Store the turn last in its session. One that is not `owned` waits to be taken."""
        turn, settings = run.turn, run.registry.settings
        await self._limit(run)
        standing = await self.turns.admit(
            turn,
            owner=self.services.lease.owner if owned else None,
            keep_until=turn.created_at + settings.sessions.keep_summary,
            dedupe_key=dedupe_key,
        )
        if standing is None:
            first = await self.turns.by_dedupe_key(dedupe_key or "")
            if first is None:
                raise Conflict("the same request has just ended; send it again")
            raise Duplicate(first, turn.message)
        return standing

    async def answer(self, run: Run, dedupe_key: str | None = None) -> Turn:
        """Store a new turn and see it through."""
        self.running[run.turn.turn_id] = run
        try:
            try:
                standing = await self.admit(run, owned=True, dedupe_key=dedupe_key)
            except StoreUnavailable as error:
                self._never_started[run.turn.turn_id] = error.message
                raise
            ahead = run.turn.seq - standing.first_seq
            if ahead >= bounds.SESSION_BACKLOG:
                run.fail(RateLimited(f"{ahead:,} turns of this session are waiting", retry_after=5))
            else:
                await self.attempt(
                    run, await self._wait_in_line(run.turn, ahead) if ahead > 0 else standing
                )
            return await self.finish(run)
        finally:
            del self.running[run.turn.turn_id]

    async def attempt(self, run: Run, standing: Standing) -> None:
        """Run the answering stages of a turn that is this process's, and first in line."""
        run.session, run.turn.registry_version = standing.session, run.registry.version
        await pipeline.run_stages(pipeline.ANSWER, run, until_ended=True)
        if not run.ended:
            run.end(Status.COMPLETED)

    async def _wait_in_line(self, turn: Turn, ahead: int) -> Standing:
        services = self.services

        async def look() -> Standing | None:
            with suppress(StoreUnavailable):
                return await self.turns.standing(turn, services.lease.owner, services.clock.now())
            return None

        while True:
            # Hints may be lost, so it polls as well: the nearer its turn, the more often.
            poll = min(ahead * _POLL_SECONDS_A_PLACE, _LONGEST_POLL_SECONDS)
            standing = await watch(
                services.bus,
                [f"ready:{turn.turn_id}"],
                look,
                lambda found: found and turn.seq - found.first_seq <= ahead // 2,
                poll=poll,
            )
            assert standing is not None
            if not (ahead := turn.seq - standing.first_seq):
                waited = services.clock.now() - turn.created_at
                turn.record("queued", duration_ms=round(waited * 1000, 3))
                return standing

    async def finish(self, run: Run) -> Turn:
        """Store how an ended turn came out, for as long as that takes, and wake the next."""
        turn, services = run.turn, self.services
        await in_step()
        await pipeline.run_stages(_ENDING, run)
        await in_step()
        turn.finished_at = services.clock.now()
        outcome = (turn, services.lease.owner, run.save_session, run.also_write)
        try:
            following = await patiently(partial(self.turns.finish, *outcome))
        except Conflict:
            # Taken over or forgotten, or an earlier try was committed after all.
            stored = await patiently(partial(self.turns.get, turn.turn_id))
            if stored is None or stored.finished_at is None:
                raise
            if stored.finished_at != turn.finished_at:
                return stored
            following = None
        if following:
            next_id, is_background = following
            services.bus.publish(f"ready:{next_id}")
            if is_background and next_id not in self.running:
                services.jobs.submit(TURN_JOB, next_id)
        self._announce(run, to_listeners=turn.background)
        for observe in services.observers:
            await in_step()
            observe(turn)
        return turn

    async def settle(
        self,
        turn_id: str,
        outcome: Callable[[Run], None],
        also: Sequence[Statement] = (),
        *,
        again: bool = False,
    ) -> Turn | None:
        """Give a turn that was left pending its outcome, and deliver it.

        `outcome` calls `run.end` or `run.fail`. None, with nothing written, if the turn has been
        forgotten or, unless `again`, settled. A turn that is still running is waited for.
        """
        turn = await self.wait(turn_id, None, until=lambda turn: turn.finished_at is not None)
        if turn is None or not (again or turn.status is Status.PENDING):
            return None
        run, before, known = self.run_of(turn), turn.status.value, len(turn.events)
        outcome(run)
        turn.record("settled", status=turn.status)
        for stage in pipeline.DELIVER:
            await pipeline.run_stage(stage, run)
        try:
            await self.turns.settle(turn, before, [*also, *run.also_write])
        except Conflict:
            return None
        self._announce(run, to_listeners=True)
        for observe in self.services.settle_observers:
            observe(turn, known)
        return turn

    def _announce(self, run: Run, *, to_listeners: bool) -> None:
        if to_listeners:
            self.services.bus.publish(f"turn:{run.turn.turn_id}")
            self.services.bus.publish(f"session:{run.turn.session_key}", run.turn.turn_id)
        for work in run.afterwards:
            self.services.tasks.spawn("after_turn", work())

    async def wait(
        self,
        turn_id: str,
        timeout: float | None,
        until: Callable[[Turn], bool] = lambda turn: turn.status is not Status.PENDING,
    ) -> Turn | None:
        """The stored turn once it has an outcome, or as it stands when the time is up."""
        return await watch(
            self.services.bus,
            [f"turn:{turn_id}"],
            partial(self.turns.get, turn_id),
            lambda turn: turn is None or until(turn),
            timeout,
        )

    async def detach(self, run: Run) -> None:
        """Make a running turn a background one. Its call goes on, and is not made again."""
        run.turn.background = True
        run.turn.record("detached")
        marked = await self.turns.mark(run.turn, self.services.lease.owner, run.claim)
        if not marked and await self.turns.get(run.turn.turn_id) is None:
            raise StoreUnavailable("the turn could not be stored in time", retry_after=1)

    async def end_abandoned(self) -> None:
        """End the synchronous turns that nobody is running, which free their sessions."""
        lease = self.services.lease
        await lease.revoke_the_dead()
        for turn_id in await self.turns.unattended(lease.owner):
            if turn_id in self.running:
                continue
            if taken := await self.turns.take(turn_id, lease.owner):
                run = self.run_of(taken[0])
                if reason := self._never_started.pop(turn_id, None):
                    run.fail(StoreUnavailable(reason))
                else:
                    run.fail(interrupted(), Status.UNKNOWN)
                with suppress(Conflict):
                    await self.finish(run)


def interrupted() -> Interrupted:
    return Interrupted(
        "the gateway stopped during this turn, so the agent may or may not have received it",
        help="ask the agent's owner, or send the message again if repeating it is safe",
    )
