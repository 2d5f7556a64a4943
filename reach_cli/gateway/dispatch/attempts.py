"""The attempts at one transport of one agent, each recorded in the trace."""

import time
from collections.abc import Awaitable, Callable
from typing import TypeVar

from reach_cli.core.errors import CallFailed, CallTimedOut
from reach_cli.core.reply import TextSink
from reach_cli.core.turn import Turn
from reach_cli.gateway.dispatch.endpoints import Group, in_session_order
from reach_cli.resilience.health import Down, note_failure
from reach_cli.resilience.outbound import Outbound
from reach_cli.resilience.retry import retrying
from reach_cli.transports.target import Target

_IN_DOUBT = "the agent may have acted on the message"

T = TypeVar("T")
Call = Callable[[Target, TextSink | None], Awaitable[T]]


class Attempts:
    """The tool loop makes several calls through one, and each is retried by itself."""

    def __init__(self, outbound: Outbound, turn: Turn, group: Group) -> None:
        self._outbound = outbound
        self._turn = turn
        self._group = in_session_order(group, turn.session_key) if group[1:] else group
        self.target = self._group[0]
        """The endpoint that was tried last."""
        self.answered = False
        """A call has worked, so tools may have run and nobody else may start over."""

    async def run(self, call: Call[T], on_text: TextSink | None) -> T:
        self._admit()
        transport, made = self.target.transport, 0

        def attempt(number: int) -> Awaitable[T]:
            nonlocal made
            made = number
            if number > 1:
                self._move_on()
            return self._attempt(call, number, on_text)

        try:
            return await retrying(
                attempt,
                clock=self._outbound.clock,
                retries=transport.retries,
                idempotent=transport.idempotent,
                first_wait=transport.retry_wait,
            )
        except CallFailed as error:
            error.maybe_sent |= self.answered
            error.message += f" ({made} attempts)" if made > 1 else ""
            error.place = error.place or self.target.place
            error.help = error.help or _cure(error, streaming=on_text is not None)
            raise

    def _admit(self) -> None:
        waits = []
        for target in self._group:
            waits.append(self._outbound.health.admit(target.key))
            if not waits[-1]:
                self.target = target
                return
        down = Down(self.target.peer, min(waits))
        down.maybe_sent = self.answered
        down.place = self.target.place
        down.help = "it is tried again after a probe or a pause; a `backup` covers meanwhile"
        self._turn.record("agent_skipped", agent=self.target.agent.name, reason=down.message)
        raise down

    def _move_on(self) -> None:
        after = self._group.index(self.target) + 1
        others = self._group[after:] + self._group[:after]
        is_up = self._outbound.health.is_up
        self.target = next((other for other in others if is_up(other.key)), self.target)

    async def _attempt(self, call: Call[T], number: int, on_text: TextSink | None) -> T:
        target, health = self.target, self._outbound.health
        started, streamed = time.perf_counter(), False
        result: dict[str, object] = {"outcome": "cancelled"}

        def pass_on(piece: str) -> None:
            nonlocal streamed
            streamed = True
            if on_text:
                on_text(piece)

        try:
            answer = await call(target, pass_on if on_text else None)
        except CallFailed as error:
            note_failure(health, target.key, error)
            if streamed:
                # The user has seen part of this answer, so no other may follow it.
                error.maybe_sent, error.passing = True, False
            outcome = "timeout" if isinstance(error, CallTimedOut) else "error"
            result = {"outcome": outcome, "error": error.message, "maybe_sent": error.maybe_sent}
            raise
        else:
            health.succeeded(target.key)
            result, self.answered = {"outcome": "ok"}, True
            return answer
        finally:
            elapsed = round((time.perf_counter() - started) * 1000, 2)
            self._turn.record(
                "agent_call", **target.labels, attempt=number, **result, duration_ms=elapsed
            )


def _cure(error: CallFailed, *, streaming: bool) -> str:
    if not error.maybe_sent:
        return "the agent did not act on the message; check that it runs, its endpoint and its key"
    if isinstance(error, CallTimedOut):
        more = ", `first_token_timeout_ms` or `stream_timeout_ms`" if streaming else ""
        return f"{_IN_DOUBT}; if it is just slow, raise `timeout_ms`{more}"
    return f"{_IN_DOUBT}; see its own log"
