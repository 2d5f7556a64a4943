"""Events from outside, and how far each polled source has been read."""

from dataclasses import dataclass
from typing import Any

import orjson

from reach_cli.core.message import scope_key
from reach_cli.core.store import Statement, Store
from reach_cli.store.records.turns import DEDUPE_SECONDS
from reach_cli.store.table import Index, Table

TABLES = (
    Table(
        "events",
        {
            "event_key": str,
            "topic": str,
            "tenant": str,
            "user_id": str,
            "received_at": float,
            "data": str,
        },
        ("event_key",),
        (Index(("topic", "received_at"), where="topic IS NOT NULL"), Index(("received_at",))),
        # A run may yet reach the step that waits for an event which came during it.
        expired=f"received_at < :traces AND received_at + {DEDUPE_SECONDS} < :now AND NOT EXISTS"
        " (SELECT 1 FROM runs WHERE status = 'running' AND created_at <= events.received_at)",
        forget={
            "events": "UPDATE events SET topic = NULL, user_id = '', data = NULL"
            " WHERE :person RETURNING 1"
        },
    ),
    Table("event_cursors", {"source": str, "position": str}, ("source",)),
)


@dataclass(frozen=True, slots=True)
class Event:
    source: str
    id: str
    type: str
    key: str | None
    tenant: str
    user_id: str
    data: Any

    @property
    def topic(self) -> str | None:
        return self.key and topic_of(self.source, self.type, self.key, self.tenant)


def topic_of(source: str, event_type: str, key: str, tenant: str) -> str:
    return scope_key(source, event_type, key, tenant)


def add_event(event: Event, now: float) -> Statement:
    """Its transaction raises Conflict for a duplicate. Only what a step could await is kept."""
    data = orjson.dumps(event.data).decode() if event.topic else None
    # With its type, since many a source gives each event about one thing that thing's id.
    key = scope_key(event.source, event.type, event.id)
    return (
        "INSERT INTO events VALUES (?, ?, ?, ?, ?, ?)",
        (key, event.topic, event.tenant, event.user_id, now, data),
    )


class Events:
    def __init__(self, store: Store) -> None:
        self._store = store

    async def first(self, topic: str, since: float, until: float) -> list[Any]:
        """The earliest event on a topic, if any."""
        rows = await self._store.read(
            "SELECT data FROM events WHERE topic = ?"
            " AND received_at >= ? AND received_at <= ? ORDER BY received_at LIMIT 1",
            topic,
            since,
            until,
        )
        return [orjson.loads(row[0]) for row in rows]

    async def cursor(self, source: str) -> str | None:
        rows = await self._store.read("SELECT position FROM event_cursors WHERE source = ?", source)
        return rows[0][0] if rows else None

    async def save_cursor(self, source: str, position: str) -> None:
        await self._store.transact(
            (
                "INSERT INTO event_cursors VALUES (?, ?)"
                " ON CONFLICT (source) DO UPDATE SET position = excluded.position",
                (source, position),
            )
        )
