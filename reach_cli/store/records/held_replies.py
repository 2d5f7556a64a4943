"""Which actions each turn has asked for, and the reply that waits for them."""

from dataclasses import dataclass
from functools import cache

import orjson
from pydantic import TypeAdapter

from reach_cli.core.reply import Attachment
from reach_cli.core.store import Statement, Store
from reach_cli.core.turn import Turn
from reach_cli.store.records.actions import OPEN
from reach_cli.store.table import Index, Table, require_row

_TURN_IS_GONE = "NOT EXISTS (SELECT 1 FROM turns WHERE turns.turn_id = {}.turn_id)"
_THEIR_TURNS = "turn_id IN (SELECT turn_id FROM turns WHERE :person) RETURNING 1"

TABLES = (
    Table(
        "awaited_actions",
        {"turn_id": str, "action_id": str},
        ("turn_id", "action_id"),
        (Index(("action_id",)),),
        expired=_TURN_IS_GONE.format("awaited_actions"),
        forget={"waits for actions": f"DELETE FROM awaited_actions WHERE {_THEIR_TURNS}"},
    ),
    Table(
        "held_replies",
        {"turn_id": str, "reply": str, "told_unknown": int},
        ("turn_id",),
        expired=_TURN_IS_GONE.format("held_replies"),
        forget={"held replies": f"DELETE FROM held_replies WHERE {_THEIR_TURNS}"},
    ),
)


@dataclass(frozen=True, slots=True)
class HeldReply:
    chinese: bool
    text: str = ""
    """Empty when the agent gave no reply; the user then hears only how the actions ended."""
    attachments: tuple[Attachment, ...] = ()
    need_followup: bool = False


@cache
def _adapter() -> TypeAdapter[HeldReply]:
    return TypeAdapter(HeldReply)


def await_action(turn: Turn, owner: str, action_id: str) -> list[Statement]:
    """These also keep a turn that was forgotten or taken over from starting an action."""
    running = "turns WHERE turn_id = ? AND owner = ? AND finished_at IS NULL"
    return [
        require_row(running, turn.turn_id, owner),
        (
            "INSERT INTO awaited_actions VALUES (?, ?) ON CONFLICT DO NOTHING",
            (turn.turn_id, action_id),
        ),
    ]


def hold(turn_id: str, reply: HeldReply, *, told_unknown: bool) -> Statement:
    return (
        "INSERT INTO held_replies VALUES (?, ?, ?)"
        " ON CONFLICT (turn_id) DO UPDATE SET told_unknown = excluded.told_unknown",
        (turn_id, orjson.dumps(reply).decode(), int(told_unknown)),
    )


def release(turn_id: str) -> list[Statement]:
    tables = ("held_replies", "awaited_actions")
    return [(f"DELETE FROM {table} WHERE turn_id = ?", (turn_id,)) for table in tables]


def still_held(turn_id: str, *, told_unknown: bool) -> Statement:
    held = "held_replies WHERE turn_id = ? AND told_unknown = ?"
    return require_row(held, turn_id, int(told_unknown))


class HeldReplies:
    def __init__(self, store: Store) -> None:
        self._store = store

    async def awaited(self, turn_id: str) -> list[str]:
        sql = "SELECT action_id FROM awaited_actions WHERE turn_id = ? ORDER BY action_id"
        return [row[0] for row in await self._store.read(sql, turn_id)]

    async def with_news(
        self, limit: int, action_id: str | None = None
    ) -> list[tuple[str, HeldReply, bool]]:
        """Turns whose actions have all ended, of all turns or of those that await one action."""
        awaiting = "turn_id IN (SELECT turn_id FROM awaited_actions WHERE action_id = ?) AND"
        rows = await self._store.read(
            f"SELECT * FROM held_replies AS held WHERE {awaiting if action_id else ''} NOT EXISTS"
            " (SELECT 1 FROM awaited_actions AS awaited JOIN actions ON id = awaited.action_id"
            f" WHERE awaited.turn_id = held.turn_id AND status IN {OPEN}"
            " AND (status <> 'unknown' OR held.told_unknown = 1)) LIMIT ?",
            *([action_id] if action_id else []),
            limit,
        )
        return [(row[0], _adapter().validate_json(row[1]), bool(row[2])) for row in rows]
