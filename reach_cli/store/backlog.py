"""The background turns that wait to be run, and what has become of a session's."""

import orjson

from reach_cli.core.store import Statement, Store
from reach_cli.core.turn import Turn
from reach_cli.store.records.leases import owner_is_gone
from reach_cli.store.records.turns import turn_of
from reach_cli.store.table import require_row

_SWEPT = 1000


class Backlog:
    def __init__(self, store: Store) -> None:
        self._store = store

    async def sizes(self, session_key: str) -> tuple[int, int]:
        """How many turns are unfinished: in all, and in one session."""
        count = "SELECT count(*) FROM turns WHERE finished_at IS NULL"
        [row] = await self._store.read(
            f"SELECT ({count}), ({count} AND session_key = ?)", session_key
        )
        return row[0], row[1]

    async def ready(self, owner: str, *, hops: bool) -> list[str]:
        """Those that are first in their session, and that no other living process has."""
        rows = await self._store.read(
            "SELECT turn_id FROM turns WHERE finished_at IS NULL AND background = 1"
            f" AND seq {'=' if hops else '>'} 0"
            f" AND (owner = ? OR {owner_is_gone('turns.owner')}) AND NOT EXISTS"
            " (SELECT 1 FROM turns AS ahead WHERE ahead.session_key = turns.session_key"
            " AND ahead.finished_at IS NULL AND ahead.seq > 0 AND ahead.seq < turns.seq)"
            f" ORDER BY created_at + 0 LIMIT {_SWEPT}",
            owner,
        )
        return [row[0] for row in rows]

    async def untouched_after(self, turn: Turn) -> Turn | None:
        """The session's next turn, if it is a background one that nobody has begun."""
        rows = await self._store.read(
            "SELECT data, seq, background FROM turns WHERE session_key = ? AND seq = ?"
            " AND finished_at IS NULL AND background = 1 AND owner IS NULL",
            turn.session_key,
            turn.seq + 1,
        )
        return turn_of(rows[0]) if rows else None

    async def ended_in(
        self, session_id: str, session_key: str, since: float
    ) -> list[tuple[str, int]]:
        """Each turn with an outcome, and the size of its record, which a later one adds to."""
        rows = await self._store.read(
            "SELECT turn_id, length(data) FROM turns WHERE session_id = ? AND session_key = ?"
            " AND created_at + 0 >= ? AND status <> 'pending' ORDER BY seq, turn_id",
            session_id,
            session_key,
            since,
        )
        return [(row[0], row[1]) for row in rows]

    async def pending_since(self, session_id: str, session_key: str) -> float | None:
        [row] = await self._store.read(
            "SELECT min(created_at + 0) FROM turns"
            " WHERE session_id = ? AND session_key = ? AND status = 'pending'",
            session_id,
            session_key,
        )
        return None if row[0] is None else float(row[0])


def rewrite_untouched(turn: Turn) -> list[Statement]:
    return [
        require_row("turns WHERE turn_id = ? AND owner IS NULL", turn.turn_id),
        (
            "UPDATE turns SET data = ? WHERE turn_id = ?",
            (orjson.dumps(turn).decode(), turn.turn_id),
        ),
    ]
