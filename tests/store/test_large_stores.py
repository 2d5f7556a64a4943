"""Work that grows with the store reads no whole traces, and holds up no writer."""

import pytest

from reach_cli.offline.traces.reading import list_turns
from reach_cli.store import retention
from reach_cli.store.sqlite import SqliteStore
from reach_cli.store.traffic import tally
from reach_cli.store.turn_search import TurnFilter

SESSION = "INSERT INTO sessions (session_key, expires_at) VALUES (?, ?)"
TURN = (
    "INSERT INTO turns (turn_id, created_at, user_id, status, seq, data)"
    " VALUES (?, ?, 'u', 'completed', 1, ?)"
)


async def keys(store):
    return {row[0] for row in await store.read("SELECT session_key FROM sessions")}


async def test_expiry_goes_on_past_its_first_search(store, monkeypatch):
    monkeypatch.setattr(retention, "_FOUND", 150)
    await store.transact(*((SESSION, (f"s{n}", float(n))) for n in range(400)))
    await retention.expire(store, 398.0, 0)
    assert await keys(store) == {"s398", "s399"}


async def test_a_row_that_is_used_after_expiry_found_it_stays(store, monkeypatch):
    await store.transact((SESSION, ("idle", 1.0)), (SESSION, ("woken", 1.0)))
    read = store.read

    async def read_then_wake(sql, *parameters):
        rows = await read(sql, *parameters)
        if sql.startswith("SELECT session_key FROM sessions WHERE"):
            await store.transact(
                ("UPDATE sessions SET expires_at = 9 WHERE session_key = ?", ["woken"])
            )
        return rows

    monkeypatch.setattr(store, "read", read_then_wake)
    await retention.expire(store, 5.0, 0)
    assert await keys(store) == {"woken"}


async def test_expiry_with_nothing_due_writes_nothing(store, monkeypatch):
    await store.transact((SESSION, ("live", 9.0)))
    monkeypatch.setattr(store, "transact", lambda *statements: pytest.fail(str(statements)))
    await retention.expire(store, 5.0, 0)
    assert await keys(store) == {"live"}


async def test_searches_counts_and_forget_read_no_other_traces(tmp_path):
    """The pages that hold the traces are destroyed, so reading one of them would fail."""
    store = SqliteStore(path := tmp_path / "state.db")
    await store.transact(*((TURN, (f"t{n}", float(n), "<trace>" * 300)) for n in range(50)))
    [[size]] = await store.read("PRAGMA page_size")
    await store.close()
    content = path.read_bytes()
    pages = (content[start : start + size] for start in range(0, len(content), size))
    path.write_bytes(b"".join(bytes(size) if b"<trace>" in page else page for page in pages))

    store = SqliteStore(path)
    for name in ("user_id", "tenant", "channel", "status", "agent", "via"):
        assert (await list_turns(store, TurnFilter(**{name: "other"}))).turns == []
    assert [each.turns for each in await tally(store, 0, 50, None)] == [50]
    assert (await retention.forget(store, "other")).erased["turns"] == 0
    await store.close()
