"""How far each polled account has been read, and how much may still be sent to a chat."""

from reach_cli.core.store import Statement, Store
from reach_cli.store.table import Table

ALLOWANCE_SECONDS = 48 * 3600

TABLES = (
    Table("poll_cursors", {"account": str, "value": str}, ("account",)),
    Table(
        "allowances",
        {"lane": str, "heard_at": float, "remaining": int},
        ("lane",),
        expired=f"heard_at + {ALLOWANCE_SECONDS} < :now",
    ),
)


async def cursor_of(store: Store, account: str) -> str:
    rows = await store.read("SELECT value FROM poll_cursors WHERE account = ?", account)
    return str(rows[0][0]) if rows else ""


def save_cursor(account: str, cursor: str) -> Statement:
    sql = "INSERT INTO poll_cursors VALUES (?, ?) ON CONFLICT (account) DO UPDATE"
    return f"{sql} SET value = excluded.value", (account, cursor)


def renew_allowance(lane: str, heard_at: float, allowance: int) -> Statement:
    """A redelivery has the time of the first delivery, and so renews nothing."""
    return (
        "INSERT INTO allowances VALUES (?, ?, ?) ON CONFLICT (lane) DO UPDATE"
        " SET heard_at = excluded.heard_at, remaining = excluded.remaining"
        " WHERE allowances.heard_at < excluded.heard_at",
        (lane, heard_at, allowance),
    )


def spend_allowance(lane: str) -> Statement:
    return "UPDATE allowances SET remaining = remaining - 1 WHERE lane = ?", (lane,)


async def allowance_of(store: Store, lane: str, now: float) -> int:
    sql = "SELECT remaining FROM allowances WHERE lane = ? AND heard_at > ?"
    rows = await store.read(sql, lane, now - ALLOWANCE_SECONDS)
    return max(int(rows[0][0]), 0) if rows else 0
