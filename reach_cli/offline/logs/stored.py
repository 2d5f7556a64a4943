"""The gateway's store as a log. Only feedback gives labels; what the router chose never does."""

import asyncio
from collections.abc import AsyncIterator, Iterator
from contextlib import AsyncExitStack
from pathlib import Path

from reach_cli.config.registry import Registry
from reach_cli.core.decision import NO_AGENT
from reach_cli.core.store import Store
from reach_cli.core.turn import Status, Turn
from reach_cli.offline.logs.row import LogRow
from reach_cli.routing import reasons
from reach_cli.store.records.feedback import Feedback, Verdict
from reach_cli.wiring import open_store


def read_store(registry: Registry, db: Path | None, since: float | None) -> Iterator[LogRow]:
    """The project's own store, or the SQLite file `db`."""

    async def following(pages: AsyncIterator[list[LogRow]]) -> list[LogRow] | None:
        return await anext(pages, None)

    stack = AsyncExitStack()
    with asyncio.Runner() as runner:
        try:
            opening = stack.enter_async_context(open_store(registry.root, registry.settings, db))
            pages = stored_rows(runner.run(opening), since or 0)
            while (page := runner.run(following(pages))) is not None:
                yield from page
        finally:
            runner.run(stack.aclose())


async def stored_rows(
    store: Store, since: float, *, all_marked: bool = False
) -> AsyncIterator[list[LogRow]]:
    """Pages of rows, oldest first."""
    feedback = Feedback(store)
    picks = await feedback.chosen_for(reasons.PICKED, since)
    async for page in feedback.judged_turns(since, all_marked=all_marked):
        yield [
            _row(turn, verdict, picks.get((turn.session_key, turn.seq + 1)))
            for turn, verdict in page
            if turn.decision
        ]


def _row(turn: Turn, verdict: Verdict, picked_next: str | None) -> LogRow:
    message = turn.message
    return LogRow(
        message.text,
        f"trace {turn.trace_id}",
        expected_agent=verdict.expected_agent,
        expected_capability=verdict.expected_capability,
        session_id=turn.session_key if turn.seq else "",
        caller=message.caller,
        channel=message.channel,
        tenant=message.tenant,
        metadata=message.metadata,
        timestamp=turn.created_at,
        named=(message.capability, message.agent),
        asked_question=turn.need_followup,
        hint=_hint(turn, picked_next),
        rejected_agent=verdict.rejected_agent,
    )


def _hint(turn: Turn, picked_next: str | None) -> str | None:
    if turn.status is Status.REFUSED:
        return picked_next
    handed_to = [event.get("to") for event in turn.events if event["event"] == "handoff"]
    if "human" in handed_to or (turn.status is Status.HUMAN and not turn.failure):
        return NO_AGENT
    return handed_to[-1] if handed_to else None
