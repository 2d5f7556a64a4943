"""Reads traces from a store, showing each reader only what is theirs."""

from collections.abc import AsyncIterator, Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import orjson

from reach_cli.core.decision import Via
from reach_cli.core.errors import BadRequest, Conflict, NotFound
from reach_cli.core.results import Trace, TurnList, TurnSummary
from reach_cli.core.store import Row, Store
from reach_cli.core.text import normalize
from reach_cli.core.turn import Failure, Status
from reach_cli.offline.traces.later_steps import Event, every_step
from reach_cli.store import turn_search
from reach_cli.store.turn_search import TurnFilter

MOST_TURNS = 500
_MOST_READ = 5000


@dataclass(frozen=True, slots=True)
class Reader:
    may_read: Callable[[str, str], bool] = lambda caller, tenant: True
    """Has the last word. The other fields only spare the store some reading."""
    tenant: str | None = None
    callers: Sequence[str] = ()

    def own(self, rows: Sequence[Row]) -> list[Row]:
        return [row for row in rows if self.may_read(row["caller"], row["tenant"])]


OPERATOR = Reader()


async def rows_for(
    store: Store, wanted: TurnFilter, reader: Reader, **paging: Any
) -> AsyncIterator[list[Row]]:
    if wanted.tenant is None:
        wanted = replace(wanted, tenant=reader.tenant)
    async for rows in turn_search.matching(store, wanted, callers=reader.callers, **paging):
        yield reader.own(rows)


async def find_trace(store: Store, start: str, reader: Reader = OPERATOR) -> Trace:
    """By the id of the trace or of one of its turns, or by the start of either."""
    trace_id = start
    rows = reader.own(await turn_search.of_trace(store, trace_id, _MOST_READ))
    if not rows:
        trace_id = only_trace(start, await _completions(store, start, reader))
        rows = reader.own(await turn_search.of_trace(store, trace_id, _MOST_READ))
    turns = [(row, orjson.loads(row["data"])) for row in reversed(rows[:MOST_TURNS])]
    events = [event for _, turn in turns for event in await _events(store, turn)]
    return Trace(
        trace_id,
        [_summary(*each) for each in turns],
        sorted(events, key=lambda event: event["at"]),
        truncated=len(rows) > MOST_TURNS,
    )


async def _completions(store: Store, start: str, reader: Reader) -> set[str]:
    return {
        row["trace_id"]
        for column in ("trace_id", "turn_id")
        for row in reader.own(await turn_search.starting_with(store, column, start, _MOST_READ))
    }


def only_trace(start: str, found: set[str]) -> str:
    if not found:
        raise NotFound(
            f'no trace starts with "{start}"',
            help="it may have expired; see the latest with: reach trace list",
        )
    if len(found) > 1:
        raise Conflict(
            f'several traces start with "{start}": {", ".join(sorted(found)[:5])}',
            help="give more of the id",
        )
    return next(iter(found))


async def list_turns(
    store: Store,
    wanted: TurnFilter,
    reader: Reader = OPERATOR,
    *,
    text: str | None = None,
    before: str | None = None,
    limit: int = 20,
) -> TurnList:
    """`text` is looked for in the message, however either is typed."""
    found: list[TurnSummary] = []
    words = normalize(text or "")
    page = 500 if words else max(limit + 1, 100)
    async for rows in rows_for(store, wanted, reader, before=_position(before), page=page):
        for row in rows:
            turn = orjson.loads(row["data"])
            if words and words not in normalize(turn["message"]["text"]):
                continue
            if len(found) == limit:
                return TurnList(found, position_after(found[-1]))
            found.append(_summary(row, turn))
    return TurnList(found, None)


def position_after(turn: TurnSummary) -> str:
    return f"{turn.at!r}_{turn.turn_id}"


def _position(cursor: str | None) -> tuple[float, str] | None:
    if not cursor:
        return None
    at, _, turn_id = cursor.partition("_")
    try:
        return float(at), turn_id
    except ValueError:
        raise BadRequest("`before` is not the `next` of an earlier page") from None


def _summary(row: Row, turn: dict[str, Any]) -> TurnSummary:
    """Field by field, since a stored message also holds a channel's secrets."""
    message, decision, ended = turn["message"], turn["decision"], turn["finished_at"]
    return TurnSummary(
        turn_id=turn["turn_id"],
        trace_id=turn["trace_id"],
        at=row["created_at"],
        duration_ms=ended and round((ended - turn["created_at"]) * 1000, 1),
        session_id=message["session_id"],
        seq=row["seq"],
        user_id=message["user_id"],
        tenant=message["tenant"],
        caller=message["caller"],
        channel=message["channel"],
        query=message["text"],
        metadata=message["metadata"],
        answer=turn["answer"],
        status=Status(turn["status"]),
        agent=turn["agent"],
        capability=turn["capability"],
        via=decision and Via(decision["via"]),
        confidence=decision and decision["confidence"],
        path=turn["path"],
        registry_version=turn["registry_version"],
        parent_turn_id=turn["events"][0].get("parent_turn_id") if turn["events"] else None,
        error=turn["failure"] and Failure(**turn["failure"]),
    )


async def _events(store: Store, turn: dict[str, Any]) -> list[Event]:
    said = {"text": turn["message"]["text"]}
    return [
        {**event, **(said if event["event"] == "ingress" else {}), "turn_id": turn["turn_id"]}
        for event in await every_step(store, turn)
    ]
