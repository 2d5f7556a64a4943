"""Counts turns in the database, so that no turn's text is read."""

from typing import NamedTuple

from reach_cli.core.store import Store
from reach_cli.core.turn import Status


class Tally(NamedTuple):
    agent: str | None
    """Who had the turns, or else who came nearest to getting them."""
    status: Status
    turns: int
    seconds: float
    """How long they took, in all."""


async def tally(store: Store, since: float, until: float, tenant: str | None) -> list[Tally]:
    """What reach said of its own accord, such as a person's reply, is not traffic."""
    tenants = [] if tenant is None else [tenant]
    rows = await store.read(
        "SELECT COALESCE(agent, nearest), status, COUNT(*), SUM(finished_at - created_at)"
        " FROM turns WHERE created_at >= ? AND created_at < ? AND (seq > 0 OR via IS NOT NULL)"
        f"{' AND tenant = ?' * len(tenants)} GROUP BY 1, 2",
        since,
        until,
        *tenants,
    )
    return [Tally(row[0], Status(row[1]), row[2], row[3] or 0) for row in rows]


async def start_of_latest(store: Store, turns: int) -> float:
    """When the earliest of the latest so many turns began; 0 if there are fewer."""
    sql = "SELECT created_at FROM turns ORDER BY created_at DESC LIMIT 1 OFFSET ?"
    rows = await store.read(sql, turns - 1)
    return float(rows[0][0]) if rows else 0
