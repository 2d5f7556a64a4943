"""Stores written by released versions, one dump for each format, open whole.

A dump is never edited. When the format changes, `write_dump` makes one for the new version.
"""

import sqlite3
import time
from contextlib import closing
from pathlib import Path

import pytest

from reach_cli.offline.simulate.clock import SimulatedClock
from reach_cli.store.schema import current_version
from reach_cli.store.sqlite import SqliteStore
from tests.support.servers import served

HERE = Path(__file__).parent
KEY = "an-admins-key"
WRITTEN_AT = 1_798_000_000
WHO = {"session_id": "s1", "user_id": "u1"}
VERSIONS = range(1, current_version() + 1)


@pytest.fixture
def shop(project, agents, monkeypatch):
    monkeypatch.setenv("SHOP_URL", agents.url)
    agents.answers["refund"] = {"refunded": True}
    return project(
        {
            "reach.yaml": f"""
                server: {{api_keys: [{{key: {KEY}, role: admin}}]}}
                actions: {{enabled: true}}
                routing: {{strategy: rules_only, rules: [{{keywords: [order], agent: orders}}]}}
            """,
            "agents/orders.yaml": """
                name: orders
                capabilities: [order.track]
                tools: [refund]
                channels: [{type: http, endpoint: "${SHOP_URL}/orders"}]
            """,
            "tools/refund.yaml": """
                name: refund
                description: Refund one order.
                behavior: write
                parameters: {type: object, properties: {order_id: {type: string}}}
                bind: {customer_id: user_id}
                http: {method: POST, url: "${SHOP_URL}/refund"}
            """,
        }
    )


def clock_at(moment):
    clock = SimulatedClock()
    clock.advance(moment - time.time())
    return clock


async def write_dump(shop, agents, path):
    """A session with memory, and a refund that waits for approval."""
    async with served(shop, KEY, clock=clock_at(WRITTEN_AT)) as server:
        remembered = {"facts": {"order_id": "A1"}, "profile": {"tier": "gold"}}
        agents.answers["orders"] = {"reply_text": "已发货", **remembered}
        await server.chat("where is order A1", **WHO)
        refund = {"tool": "refund", "arguments": {"order_id": "A1"}}
        agents.answers["orders"] = {"reply_text": "Refunded.", "actions": [refund]}
        await server.chat("refund that order", **WHO)
    with closing(sqlite3.connect(shop / ".reach/state.db")) as store:
        store.execute("UPDATE signing_keys SET value = '00'")
        lines = [*store.iterdump(), f"PRAGMA user_version = {current_version()};"]
    path.write_text("\n".join([*lines, "PRAGMA journal_mode = WAL;", ""]), encoding="utf-8")


def restore(dump, path):
    path.parent.mkdir(exist_ok=True)
    with closing(sqlite3.connect(path)) as store:
        store.executescript(dump.read_text(encoding="utf-8"))


async def shape(path):
    store = SqliteStore(path)
    columns = await store.read(
        "SELECT t.name, c.name, c.type FROM sqlite_master AS t, pragma_table_info(t.name) AS c"
    )
    indexes = await store.read("SELECT name, sql FROM sqlite_master WHERE type = 'index'")
    await store.close()
    return set(map(tuple, [*columns, *indexes]))


@pytest.mark.parametrize("version", VERSIONS)
async def test_it_gets_the_tables_of_a_new_store(version, tmp_path):
    """Fails when a table has changed without a migration."""
    restore(HERE / f"{version}.sql", tmp_path / "old.db")
    assert await shape(tmp_path / "old.db") == await shape(tmp_path / "new.db")


@pytest.mark.parametrize("version", [*VERSIONS, "today's"])
async def test_its_session_goes_on_and_its_refund_is_made_once(version, shop, agents, tmp_path):
    dump, path = HERE / f"{version}.sql", tmp_path / "restored/state.db"
    if version not in VERSIONS:
        await write_dump(shop, agents, dump := tmp_path / "today.sql")
        agents.calls.clear()
    restore(dump, path)
    agents.answers["orders"] = {"reply_text": "ok"}
    async with served(shop, KEY, db=path, clock=clock_at(WRITTEN_AT + 60)) as server:
        [action] = (await server.get("/v1/actions")).json()["actions"]
        [[waiting]] = await server.gateway.services.store.read(
            "SELECT turn_id FROM turns WHERE status = 'pending'"
        )
        await server.post(f"/v1/actions/{action['id']}/approve")
        turn = await server.gateway.wait(waiting, 20)
        await server.chat("another order", **WHO)
    refund, call = agents.calls
    assert (refund["order_id"], refund["customer_id"], turn.answer) == ("A1", "u1", "Refunded.")
    assert (call["facts"], call["profile"]) == ({"order_id": "A1"}, {"tier": "gold"})
    assert [said["content"] for said in call["history"][:2]] == ["where is order A1", "已发货"]
