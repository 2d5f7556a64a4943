"""What an operator does with deliveries: list them, send them again, or give them up."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, get_args

import orjson

from reach_cli.core.errors import Conflict, Invalid
from reach_cli.core.store import Row, Store
from reach_cli.store.prefixes import only_one, starting_with
from reach_cli.store.records.deliveries import HELD, OPEN, QUEUE_SECONDS, Kind

DeliveryStatus = Literal[
    "queued", "sending", "held", "waiting", "delivered", "undelivered", "in_doubt", "discarded"
]
UNSETTLED: tuple[DeliveryStatus, ...] = ("undelivered", "in_doubt")

_SHOWN = f"CASE WHEN {OPEN} AND {HELD} THEN 'held' ELSE status END"
_BEFORE = (
    "(created_at, delivery_id) <"
    " (SELECT created_at, delivery_id FROM deliveries AS last WHERE last.delivery_id = ?)"
)
_STORED_AS = {"held": ("queued", "waiting")}


@dataclass(frozen=True, slots=True)
class Delivery:
    id: str
    status: DeliveryStatus
    kind: Kind
    channel: str
    to: str
    text: str
    parts: int | None
    """Null until the text has been split."""
    parts_sent: int
    error: str | None
    help: str | None
    user_id: str
    tenant: str
    turn_id: str
    trace_id: str
    created_at: float
    updated_at: float


def statuses_named(name: str | None) -> Sequence[DeliveryStatus]:
    """One status, or `all`. With no name, those that a person must settle."""
    known: tuple[DeliveryStatus, ...] = get_args(DeliveryStatus)
    if name is None:
        return UNSETTLED
    if name != "all" and name not in known:
        raise Invalid(f'there is no status "{name}"', help=f"use one of: all, {', '.join(known)}")
    return [status for status in known if status == name]


def _delivery(row: Row) -> Delivery:
    same = "kind channel error help user_id tenant turn_id trace_id created_at updated_at"
    return Delivery(
        id=row["delivery_id"],
        status=row["shown"],
        to=orjson.loads(row["address"])["to"],
        text=orjson.loads(row["content"])["text"],
        parts=row["parts"] and len(orjson.loads(row["parts"])),
        parts_sent=row["sent"],
        **{name: row[name] for name in same.split()},
    )


class DeliveryDesk:
    def __init__(self, store: Store, tenant: str | None = None) -> None:
        """With a `tenant`, no other's deliveries exist."""
        self._store, self._tenant = store, tenant

    async def _select(self, conditions: dict[str, Sequence[Any]], limit: int) -> list[Delivery]:
        if self._tenant is not None:
            conditions = {**conditions, "tenant = ?": [self._tenant]}
        rows = await self._store.read(
            f"SELECT *, {_SHOWN} AS shown FROM deliveries"
            f" WHERE {' AND '.join(conditions) or '1 = 1'}"
            " ORDER BY created_at DESC, delivery_id DESC LIMIT ?",
            *(value for values in conditions.values() for value in values),
            limit,
        )
        return [_delivery(row) for row in rows]

    async def find(
        self,
        statuses: Sequence[DeliveryStatus] = UNSETTLED,
        *,
        channel: str | None = None,
        trace_id: str | None = None,
        before: str | None = None,
        limit: int = 100,
    ) -> list[Delivery]:
        """Newest first; no statuses means any. `before` is the last id of the page before."""
        wanted = {"channel = ?": channel, "trace_id = ?": trace_id, _BEFORE: before}
        conditions: dict[str, Sequence[Any]] = {sql: [v] for sql, v in wanted.items() if v}
        if statuses:
            stored = [name for status in statuses for name in _STORED_AS.get(status, (status,))]
            conditions[f"status IN ({', '.join('?' * len(stored))})"] = stored
            conditions[f"{_SHOWN} IN ({', '.join('?' * len(statuses))})"] = statuses
        return await self._select(conditions, limit)

    async def get(self, delivery_id: str) -> Delivery:
        """By its id, or by the start of it."""
        found = await self._select({"delivery_id BETWEEN ? AND ?": starting_with(delivery_id)}, 2)
        return only_one(found, "delivery", delivery_id, "reach deliveries list")

    async def resend(self, delivery_id: str, now: float, *, arrived: bool = False) -> Delivery:
        """Go on from the part that failed, or from the next if the doubtful one has `arrived`."""
        delivery = await self.get(delivery_id)
        if delivery.kind == "unanswered":
            raise Conflict(
                f"{delivery_id} has no answer to send, because its turn failed",
                help=f"once the user has been helped: reach deliveries discard {delivery_id}",
            )
        await self._change(
            delivery,
            ("in_doubt",) if arrived else UNSETTLED,
            "status = 'queued', sent = sent + ?, attempts = 0, doubted = 0, error = NULL,"
            " help = NULL, due_at = ?, expires_at = ?, updated_at = ?, place = 1 + COALESCE("
            "(SELECT MAX(place) FROM deliveries AS other"
            f" WHERE other.lane = deliveries.lane AND other.{OPEN}), 0)",
            (int(arrived), now, now + QUEUE_SECONDS, now),
        )
        return await self.get(delivery_id)

    async def discard(self, delivery_id: str, now: float) -> Delivery:
        allowed = (*UNSETTLED, "queued", "waiting")
        changes = "status = 'discarded', updated_at = ?"
        await self._change(await self.get(delivery_id), allowed, changes, (now,))
        return await self.get(delivery_id)

    async def _change(
        self, delivery: Delivery, allowed: Sequence[str], changes: str, values: Sequence[Any]
    ) -> None:
        among = ", ".join("?" * len(allowed))
        sql = f"UPDATE deliveries SET {changes} WHERE delivery_id = ? AND status IN ({among})"
        [rows] = await self._store.transact(
            (f"{sql} RETURNING 1", (*values, delivery.id, *allowed))
        )
        if not rows:
            status = (await self.get(delivery.id)).status
            raise Conflict(f"{delivery.id} is {status}, and not {' or '.join(allowed)}")
