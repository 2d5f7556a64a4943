"""The outbox. A row is one message, sent part by part; a lane is one chat, served in order."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import orjson

from reach_cli.core.errors import Conflict
from reach_cli.core.message import scope_key
from reach_cli.core.reply import Attachment
from reach_cli.core.store import Row, Statement, Store
from reach_cli.core.turn import new_id
from reach_cli.store.records.leases import owner_is_gone
from reach_cli.store.table import Index, Table, require

QUEUE_SECONDS = 3600
WAIT_SECONDS = 48 * 3600

Kind = Literal["answer", "notice", "handover", "notification", "alert", "unanswered"]
"""Only an `answer` is held while a person has its session."""

ALWAYS: Statement = ("1 = 1", ())
OPEN = "status IN ('queued', 'sending', 'waiting')"
HELD = (
    "kind = 'answer' AND status <> 'sending' AND EXISTS (SELECT 1 FROM sessions"
    " WHERE sessions.session_key = deliveries.session_key AND held_by IS NOT NULL)"
)
_ABANDONED = f"status = 'sending' AND {owner_is_gone('deliveries.owner')}"

TABLES = (
    Table(
        "deliveries",
        {
            "delivery_id": str,
            "lane": str,
            "place": int,
            "kind": str,
            "channel": str,
            "tenant": str,
            "user_id": str,
            "session_key": str,
            "turn_id": str,
            "trace_id": str,
            "address": str,
            "content": str,
            "parts": str,
            "sent": int,
            "status": str,
            "owner": str,
            "claim": str,
            "attempts": int,
            "doubted": int,
            "error": str,
            "help": str,
            "created_at": float,
            "updated_at": float,
            "due_at": float,
            "expires_at": float,
            "keep_unsent": float,
        },
        ("delivery_id",),
        (
            Index(("lane", "place"), where=OPEN),
            Index(("status", "created_at")),
            Index(("trace_id",)),
        ),
        expired="(status IN ('delivered', 'discarded') AND updated_at < :traces)"
        " OR (status IN ('undelivered', 'in_doubt') AND updated_at + keep_unsent < :now)",
        forget={"deliveries": "DELETE FROM deliveries WHERE :person RETURNING 1"},
    ),
)


def lane_of(channel: str, to: str) -> str:
    return scope_key(channel, to)


@dataclass(frozen=True, slots=True)
class Outgoing:
    kind: Kind
    channel: str
    address: dict[str, Any]
    text: str = ""
    attachments: Sequence[Attachment] = ()
    parts: Sequence[dict[str, Any]] | None = None
    """When absent, the channel renders the text as it is first sent."""
    tenant: str = ""
    user_id: str = ""
    """Whose data it holds, for `reach forget`."""
    session_key: str = ""
    turn_id: str = ""
    trace_id: str = ""
    not_before: float = 0
    keep_unsent: float | None = None
    """How long it stays listed after failing; when absent, until a person settles it."""
    delivery_id: str = field(default_factory=lambda: new_id("d"))

    @property
    def lane(self) -> str:
        return lane_of(self.channel, self.address["to"])


def add(
    outgoing: Outgoing,
    now: float,
    *,
    only_if: Statement = ALWAYS,
    status: str = "queued",
    error: str | None = None,
    help: str | None = None,
) -> Statement:
    """Puts a message last in its lane, if the SQL condition holds."""
    content = {"text": outgoing.text, "attachments": outgoing.attachments}
    values = {
        "delivery_id": outgoing.delivery_id,
        "lane": outgoing.lane,
        "kind": outgoing.kind,
        "channel": outgoing.channel,
        "tenant": outgoing.tenant,
        "user_id": outgoing.user_id,
        "session_key": outgoing.session_key,
        "turn_id": outgoing.turn_id,
        "trace_id": outgoing.trace_id,
        "address": _json(outgoing.address),
        "content": _json(content),
        "parts": None if outgoing.parts is None else _json(outgoing.parts),
        "sent": 0,
        "status": status,
        "attempts": 0,
        "doubted": 0,
        "error": error,
        "help": help,
        "created_at": now,
        "updated_at": now,
        "due_at": max(now, outgoing.not_before),
        "expires_at": now + QUEUE_SECONDS,
        "keep_unsent": outgoing.keep_unsent,
    }
    given = {name: value for name, value in values.items() if value is not None}
    return (
        f"INSERT INTO deliveries (place, {', '.join(given)}) SELECT 1 + COALESCE("
        f"(SELECT MAX(place) FROM deliveries WHERE lane = ? AND {OPEN}), 0),"
        f" {', '.join('?' * len(given))} WHERE {only_if[0]} ON CONFLICT DO NOTHING",
        (outgoing.lane, *given.values(), *only_if[1]),
    )


def _json(value: Any) -> str:
    return orjson.dumps(value).decode()


@dataclass(slots=True)
class Pending:
    """An open delivery, as the courier sees it."""

    delivery_id: str
    lane: str
    kind: Kind
    channel: str
    trace_id: str
    address: dict[str, Any]
    text: str
    attachments: list[Attachment]
    parts: list[dict[str, Any]] | None
    sent: int
    status: str
    claim: str | None
    is_abandoned: bool
    attempts: int
    doubted: bool
    """An earlier attempt at the next part may have gone through."""
    error: str | None
    due_at: float
    expires_at: float

    @classmethod
    def of(cls, row: Row) -> "Pending":
        content = orjson.loads(row["content"])
        return cls(
            **{name: row[name] for name in _AS_STORED},
            address=orjson.loads(row["address"]),
            text=content["text"],
            attachments=[Attachment(**card) for card in content["attachments"]],
            parts=row["parts"] and orjson.loads(row["parts"]),
            is_abandoned=bool(row["abandoned"]),
            doubted=bool(row["doubted"]),
        )


_AS_STORED = (
    *("delivery_id", "lane", "kind", "channel", "trace_id", "sent", "status", "claim"),
    *("attempts", "error", "due_at", "expires_at"),
)
_AS_READ = "delivery_id = ? AND status = ? AND sent = ? AND COALESCE(claim, '') = ?"


def _as_read(pending: Pending) -> tuple[str, str, int, str]:
    return pending.delivery_id, pending.status, pending.sent, pending.claim or ""


def change(pending: Pending, now: float, **columns: Any) -> Statement:
    """Takes effect, and returns a row, only while the delivery stands as it was read."""
    assignments = "".join(f"{name} = ?, " for name in columns)
    return (
        f"UPDATE deliveries SET {assignments}updated_at = ? WHERE {_AS_READ} RETURNING 1",
        (*columns.values(), now, *_as_read(pending)),
    )


def park_lane(lane: str, reason: str, now: float) -> Statement:
    """Everything queued waits for the user's next message."""
    return (
        "UPDATE deliveries SET status = 'waiting', error = ?, due_at = ?, expires_at = ?"
        f" WHERE lane = ? AND {OPEN} AND status = 'queued'",
        (reason, now + WAIT_SECONDS, now + WAIT_SECONDS, lane),
    )


def release_lane(lane: str, due_at: float, now: float) -> Statement:
    """The user has written, so what waited for that may go."""
    return (
        "UPDATE deliveries SET status = 'queued', error = NULL, due_at = ?, expires_at = ?"
        f" WHERE lane = ? AND {OPEN} AND status = 'waiting'",
        (due_at, now + QUEUE_SECONDS, lane),
    )


def hurry_lane(lane: str, now: float) -> Statement:
    """Ends the wait for a webhook's response, but not one for a retry or a rate."""
    sql = f"UPDATE deliveries SET due_at = ? WHERE lane = ? AND {OPEN} AND status = 'queued'"
    return f"{sql} AND error IS NULL RETURNING 1", (now, lane)


def release_held(session_key: str, now: float, *, discard: bool) -> Statement:
    """To run while the session is still held. The time spent held does not count as queueing."""
    status = "'discarded'" if discard else "'queued'"
    return (
        f"UPDATE deliveries SET status = {status}, due_at = ?, expires_at = ?, updated_at = ?"
        f" WHERE session_key = ? AND {OPEN} AND {HELD}",
        (now, now + QUEUE_SECONDS, now, session_key),
    )


class Deliveries:
    def __init__(self, store: Store) -> None:
        self._store = store

    async def due_lanes(self, now: float) -> list[str]:
        """Those whose first delivery needs something now."""
        earlier = (
            "SELECT 1 FROM deliveries AS earlier WHERE earlier.lane = deliveries.lane"
            f" AND earlier.place < deliveries.place AND earlier.{OPEN} AND earlier.due_at > ?"
            " AND earlier.status <> 'waiting'"
        )
        rows = await self._store.read(
            f"SELECT lane FROM deliveries WHERE {OPEN} AND NOT ({HELD})"
            f" AND (({_ABANDONED}) OR (due_at <= ? AND NOT EXISTS ({earlier})))"
            " GROUP BY lane ORDER BY MIN(due_at) LIMIT 200",
            now,
            now,
        )
        return [row[0] for row in rows]

    async def in_lane(self, lane: str, limit: int) -> list[Pending]:
        """The first open deliveries that are not held."""
        rows = await self._store.read(
            f"SELECT *, CASE WHEN {_ABANDONED} THEN 1 ELSE 0 END AS abandoned FROM deliveries"
            f" WHERE lane = ? AND {OPEN} AND NOT ({HELD}) ORDER BY place, delivery_id LIMIT ?",
            lane,
            limit,
        )
        return [Pending.of(row) for row in rows]

    async def claim(self, some: Sequence[Pending], owner: str, now: float, until: float) -> bool:
        """Note that these are about to be sent: all of them, or none if one has changed."""
        statements: list[Statement] = []
        claim, mine = new_id("c"), "delivery_id = ? AND claim = ?"
        for pending in some:
            statements += [
                (
                    "UPDATE deliveries SET status = 'sending', owner = ?, claim = ?, parts = ?,"
                    f" due_at = ?, updated_at = ? WHERE {_AS_READ} AND NOT ({HELD})",
                    (owner, claim, _json(pending.parts), until, now, *_as_read(pending)),
                ),
                require(
                    f"EXISTS (SELECT 1 FROM deliveries WHERE {mine})", pending.delivery_id, claim
                ),
            ]
        try:
            await self._store.transact(*statements)
        except Conflict:
            return False
        for pending in some:
            pending.status, pending.claim = "sending", claim
        return True
