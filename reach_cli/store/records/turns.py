"""Turns. A row is a turn's trace and, until it has finished, its place in the session.

A finished turn may still be `pending`: it waits for an action or a workflow, holds nothing up,
and is settled later.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import cache

import orjson
from pydantic import TypeAdapter

from reach_cli.core.store import Row, Statement, Store
from reach_cli.core.turn import Status, Turn
from reach_cli.store.call_figures import figures_of
from reach_cli.store.records import sessions
from reach_cli.store.records.leases import owner_is_gone
from reach_cli.store.records.sessions import StoredSession
from reach_cli.store.table import Index, Table, require_row

DEDUPE_SECONDS = 86400
# These ride in the index by time, so that a search or a count need not read whole traces.
_SEARCHED = ("user_id", "tenant", "channel", "status", "agent", "via", "confidence")

TABLES = (
    Table(
        "turns",
        {
            "turn_id": str,
            "trace_id": str,
            "session_key": str,
            "seq": int,
            "tenant": str,
            "caller": str,
            "channel": str,
            "user_id": str,
            "session_id": str,
            "created_at": float,
            "background": int,
            "dedupe_key": str,
            "status": str,
            "owner": str,
            "claim": str,
            "finished_at": float,
            "agent": str,
            "nearest": str,
            "via": str,
            "confidence": float,
            "calls": str,
            "data": str,
        },
        ("turn_id",),
        (
            Index(("trace_id",)),
            Index(("created_at", "turn_id", *_SEARCHED, "seq", "nearest", "finished_at")),
            Index(("session_id",)),
            Index(("session_key", "seq"), where="finished_at IS NULL"),
            Index(("dedupe_key",), where="dedupe_key IS NOT NULL", unique=True),
        ),
        expired="created_at < :traces AND finished_at < :traces AND status <> 'pending'"
        f" AND (dedupe_key IS NULL OR finished_at + {DEDUPE_SECONDS} < :now)",
        forget={
            "turns": "DELETE FROM turns"
            " WHERE turn_id IN (SELECT turn_id FROM turns WHERE :person) RETURNING 1"
        },
    ),
)

_FIRST_IN_LINE = (
    "SELECT turn_id, background, seq FROM turns"
    " WHERE session_key = ? AND finished_at IS NULL AND seq > 0 ORDER BY seq LIMIT 1"
)
_STILL_OURS = "turn_id = ? AND owner = ? AND finished_at IS NULL"


class Claim(StrEnum):
    """Stored before a call leaves, so that after a crash it is known that one may have."""

    REPEATABLE = "repeatable"
    ONCE = "once"


@dataclass(slots=True)
class Standing:
    """Where a turn stands in its session."""

    first_in_line: str | None
    first_seq: int
    session: StoredSession


@cache
def _adapter() -> TypeAdapter[Turn]:
    return TypeAdapter(Turn)


def turn_of(row: Row) -> Turn:
    """From a row that has `data`, `seq` and `background`."""
    turn = _adapter().validate_python(orjson.loads(row["data"]))
    turn.seq, turn.background = row["seq"], bool(row["background"])
    return turn


def _standing(first: Sequence[Row], *session: Sequence[Row]) -> Standing:
    turn_id, seq = (first[0][0], first[0][2]) if first else (None, 0)
    return Standing(turn_id, seq, StoredSession.of(*session))


class Turns:
    def __init__(self, store: Store) -> None:
        self._store = store

    async def admit(
        self, turn: Turn, *, owner: str | None, keep_until: float, dedupe_key: str | None = None
    ) -> Standing | None:
        """Store a new turn last in its session; a hop takes no place. None for a duplicate."""
        message, key, is_hop = turn.message, turn.session_key, bool(turn.path)
        session, inserted, first, *profile = await self._store.transact(
            sessions.load(key) if is_hop else sessions.next_in_session(key, message, keep_until),
            insert_turn(turn, owner, dedupe_key, in_line=not is_hop),
            (_FIRST_IN_LINE, (key,)),
            *sessions.load_profile(message, turn.created_at),
        )
        if not inserted:
            return None
        turn.seq = inserted[0][0]
        return _standing(first, session, *profile)

    async def standing(self, turn: Turn, owner: str, now: float) -> Standing:
        """Raises Conflict when the turn is no longer this owner's to run."""
        _, *rows = await self._store.transact(
            _require_ours(turn, owner),
            (_FIRST_IN_LINE, (turn.session_key,)),
            sessions.load(turn.session_key),
            *sessions.load_profile(turn.message, now),
        )
        return _standing(*rows)

    async def mark(self, turn: Turn, owner: str, claim: Claim | None) -> bool:
        """Store how far an unfinished turn has come. False when it is no longer this owner's."""
        [rows] = await self._store.transact(
            (
                f"UPDATE turns SET claim = ?, background = ? WHERE {_STILL_OURS} RETURNING 1",
                (claim and claim.value, int(turn.background), turn.turn_id, owner),
            )
        )
        return bool(rows)

    async def take(self, turn_id: str, owner: str) -> tuple[Turn, Claim | None] | None:
        """Become the owner of an unfinished turn that no other living process has."""
        _, rows = await self._store.transact(
            (
                "UPDATE sessions SET last_seq = last_seq"
                " WHERE session_key = (SELECT session_key FROM turns WHERE turn_id = ?)",
                (turn_id,),
            ),
            (
                "UPDATE turns SET owner = ? WHERE turn_id = ? AND finished_at IS NULL"
                f" AND (owner = ? OR {owner_is_gone('turns.owner')})"
                " RETURNING data, seq, background, claim",
                (owner, turn_id, owner),
            ),
        )
        if not rows:
            return None
        return turn_of(rows[0]), Claim(rows[0]["claim"]) if rows[0]["claim"] else None

    async def finish(
        self, turn: Turn, owner: str, session: Statement | None, also: Sequence[Statement] = ()
    ) -> tuple[str, bool] | None:
        """Store the outcome. Gives the session's next turn, and whether it is a background one.

        Raises Conflict, and stores nothing, when the turn is no longer this owner's.
        """
        *_, following = await self._store.transact(
            session or sessions.lock(turn.session_key),
            _require_ours(turn, owner),
            store_outcome(turn),
            *also,
            (_FIRST_IN_LINE, (turn.session_key,)),
        )
        return (following[0][0], bool(following[0][1])) if following else None

    async def add_finished(self, turn: Turn, also: Sequence[Statement] = ()) -> None:
        await self._store.transact(
            insert_turn(turn, None, None, in_line=False), store_outcome(turn), *also
        )

    async def settle(self, turn: Turn, before: str, also: Sequence[Statement]) -> None:
        """Replace a finished turn's outcome. Raises Conflict unless it still stands as `before`."""
        await self._store.transact(
            sessions.add_late_answer(turn.session_key, turn.answer),
            require_row(
                "turns WHERE turn_id = ? AND status = ?",
                turn.turn_id,
                before,
            ),
            store_outcome(turn),
            *also,
        )

    async def get(self, turn_id: str) -> Turn | None:
        return await self._one("turn_id", turn_id)

    async def by_dedupe_key(self, key: str) -> Turn | None:
        return await self._one("dedupe_key", key)

    async def _one(self, column: str, value: str) -> Turn | None:
        sql = f"SELECT data, seq, background FROM turns WHERE {column} = ?"
        rows = await self._store.read(sql, value)
        return turn_of(rows[0]) if rows else None

    async def unattended(self, owner: str) -> list[str]:
        """Unfinished synchronous turns of dead processes, and those of `owner` itself."""
        rows = await self._store.read(
            "SELECT turn_id FROM turns WHERE finished_at IS NULL AND background = 0"
            f" AND (owner = ? OR {owner_is_gone('turns.owner')})",
            owner,
        )
        return [row[0] for row in rows]


def _require_ours(turn: Turn, owner: str) -> Statement:
    return require_row(f"turns WHERE {_STILL_OURS}", turn.turn_id, owner)


def insert_turn(
    turn: Turn, owner: str | None, dedupe_key: str | None, *, in_line: bool
) -> Statement:
    message = turn.message
    return (
        "INSERT INTO turns (turn_id, trace_id, session_key, seq, tenant, caller, channel,"
        " user_id, session_id, created_at, background, dedupe_key, status, owner, data) VALUES"
        " (?, ?, ?, COALESCE((SELECT last_seq FROM sessions WHERE session_key = ?), 0),"
        " ?, ?, ?, ?, ?, ?, ?, ?, 'pending', ?, ?) ON CONFLICT DO NOTHING RETURNING seq",
        (
            turn.turn_id,
            turn.trace_id,
            turn.session_key,
            turn.session_key if in_line else "",
            message.tenant,
            message.caller,
            message.channel,
            message.user_id,
            message.session_id,
            turn.created_at,
            int(turn.background),
            dedupe_key,
            owner,
            orjson.dumps(turn).decode(),
        ),
    )


def store_outcome(turn: Turn) -> Statement:
    decision = turn.decision
    # A client that was told to come back later may do so with the same Idempotency-Key.
    told_to_retry = (
        turn.status is Status.FAILED
        and not turn.background
        and turn.failure is not None
        and turn.failure.status in (429, 503)
        and not turn.may_have_had_effects
    )
    return (
        "UPDATE turns SET status = ?, finished_at = ?, agent = ?, nearest = ?, via = ?,"
        f" confidence = ?, calls = ?, data = ?{', dedupe_key = NULL' if told_to_retry else ''}"
        " WHERE turn_id = ?",
        (
            turn.status.value,
            turn.finished_at,
            turn.agent,
            decision.candidates[0].agent if decision and decision.candidates else None,
            decision and decision.via.value,
            decision and decision.confidence,
            orjson.dumps(figures_of(turn.events)).decode(),
            orjson.dumps(turn).decode(),
            turn.turn_id,
        ),
    )
