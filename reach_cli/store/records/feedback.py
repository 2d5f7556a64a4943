"""What people said of a turn's routing. It holds no text, and goes when its turn does."""

from collections.abc import AsyncIterator
from dataclasses import dataclass

from reach_cli.core.store import Store
from reach_cli.core.turn import Turn
from reach_cli.store.records.turns import turn_of
from reach_cli.store.table import Table

TABLES = (
    Table(
        "feedback",
        {
            "turn_id": str,
            "tenant": str,
            "user_id": str,
            "expected_agent": str,
            "expected_capability": str,
            "rejected_agent": str,
            "created_at": float,
        },
        ("turn_id",),
        expired="NOT EXISTS (SELECT 1 FROM turns WHERE turns.turn_id = feedback.turn_id)",
        forget={"feedback": "DELETE FROM feedback WHERE :person RETURNING 1"},
    ),
)

_PAGE = 1000


@dataclass(frozen=True, slots=True)
class Verdict:
    expected_agent: str | None = None
    expected_capability: str | None = None
    rejected_agent: str | None = None
    """Who should not have got the turn, when nobody said who should."""


class Feedback:
    def __init__(self, store: Store) -> None:
        self._store = store

    async def turns_of_trace(self, trace_id: str) -> list[Turn]:
        """The turns that a user began, not their hops; latest first."""
        rows = await self._store.read(
            "SELECT data, seq, background FROM turns WHERE trace_id = ?"
            " ORDER BY created_at DESC, seq DESC LIMIT ?",
            trace_id,
            _PAGE,
        )
        return [turn for row in rows if not _is_hop(turn := turn_of(row))]

    async def save(self, turn: Turn, verdict: Verdict, now: float) -> None:
        """A later verdict on a turn replaces the earlier one."""
        await self._store.transact(
            (
                "INSERT INTO feedback (turn_id, tenant, user_id, expected_agent,"
                " expected_capability, rejected_agent, created_at) VALUES (?, ?, ?, ?, ?, ?, ?)"
                " ON CONFLICT (turn_id) DO UPDATE SET expected_agent = excluded.expected_agent,"
                " expected_capability = excluded.expected_capability,"
                " rejected_agent = excluded.rejected_agent, created_at = excluded.created_at",
                (
                    turn.turn_id,
                    turn.message.tenant,
                    turn.message.user_id,
                    verdict.expected_agent,
                    verdict.expected_capability,
                    verdict.rejected_agent,
                    now,
                ),
            )
        )

    async def judged_turns(
        self, since: float, *, all_marked: bool = False
    ) -> AsyncIterator[list[tuple[Turn, Verdict]]]:
        """Pages of the finished turns that users began, oldest first, each with its verdict.

        With `all_marked`, those that have a verdict come even if they are older than `since`.
        """
        after: tuple[float, int, str] = (0 if all_marked else since, 0, "")
        while rows := await self._store.read(
            "SELECT turns.created_at, seq, turns.turn_id, expected_agent, expected_capability,"
            " rejected_agent, data, background"
            " FROM turns LEFT JOIN feedback ON feedback.turn_id = turns.turn_id"
            " WHERE turns.created_at >= ? AND (turns.created_at, seq, turns.turn_id) > (?, ?, ?)"
            " AND (turns.created_at >= ? OR feedback.turn_id IS NOT NULL)"
            " AND finished_at IS NOT NULL"
            " ORDER BY turns.created_at, seq, turns.turn_id LIMIT ?",
            after[0],
            *after,
            since,
            _PAGE,
        ):
            page = ((turn_of(row), Verdict(row[3], row[4], row[5])) for row in rows)
            yield [(turn, verdict) for turn, verdict in page if not _is_hop(turn)]
            after = (rows[-1][0], rows[-1][1], rows[-1][2])

    async def chosen_for(self, reason: str, since: float) -> dict[tuple[str, int], str]:
        """The agents of the turns decided for this reason, by session and place in it."""
        rows = await self._store.read(
            "SELECT session_key, seq, agent FROM turns"
            " WHERE created_at >= ? AND agent IS NOT NULL AND data LIKE ?",
            since,
            f'%"reason":"{reason}"%',
        )
        return {(row[0], row[1]): row[2] for row in rows}


def _is_hop(turn: Turn) -> bool:
    return turn.session_key != turn.message.session_key
