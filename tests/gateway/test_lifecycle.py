import asyncio
import json
import signal
import socket
import sqlite3
from contextlib import closing

import pytest

from reach_cli.core.errors import ReachError
from reach_cli.offline.simulate.clock import SimulatedClock
from reach_cli.store import schema, sqlite
from reach_cli.store.retention import expire
from reach_cli.store.sqlite import SqliteStore
from reach_cli.transports.stand_in import stand_in
from tests.support.projects import write_files
from tests.support.servers import Served, eventually, served, server_process


@pytest.fixture
def held(agents):
    """The finance agent answers once this is set."""
    release = asyncio.Event()

    async def answer(body):
        await release.wait()
        return {"reply_text": "done"}

    agents.answers["finance"] = answer
    return release


async def test_a_reload_is_whole_and_a_running_turn_keeps_its_registry(shop, agents, held, caplog):
    root = shop()
    async with served(root) as server:
        before = server.gateway.registry.version
        running = asyncio.create_task(server.chat("refund"))
        await eventually(lambda: agents.calls)
        write_files(root, {"agents/orders.yaml": "name: [broken"})
        await eventually(lambda: "reload_refused" in caplog.text)
        assert (await server.chat("order")).json()["matched_agent"] == "orders"
        shop(server={"port": 1}, orders={"aliases": ["parcel"]})
        await eventually(lambda: "restart_needed" in caplog.text)
        assert (await server.chat("parcel")).json()["matched_agent"] == "orders"
        held.set()
        turn = await server.gateway.turns.get((await running).json()["turn_id"])
        assert turn.registry_version == before != server.gateway.registry.version


async def test_a_reload_never_takes_the_last_key_away(shop, caplog):
    async with served(shop(server={"api_keys": [{"key": "the-only-key"}]})) as server:
        shop()
        await eventually(lambda: "reload_refused" in caplog.text)
        assert (await server.chat("order")).status_code == 401


async def test_sigterm_lets_running_turns_finish(shop, agents, held):
    with server_process(shop(server={"log_format": "json"}), "--debug") as process:
        async with Served(base_url=process.url, timeout=30) as client:
            running = asyncio.create_task(client.chat("refund"))
            await eventually(lambda: agents.calls)
            process.popen.send_signal(signal.SIGTERM)
            await eventually(lambda: "draining" in process.log)
            assert (await client.get("/readyz")).status_code == 503
            assert (await client.chat("order")).status_code == 503
            held.set()
            answer = (await running).json()
        assert await asyncio.to_thread(process.popen.wait, 20) == 0
    lines = {line["event"]: line for line in map(json.loads, process.log.splitlines())}
    assert answer["answer"] == "done"
    assert lines["turn"]["trace_id"] == answer["trace_id"]
    assert "finance/finance.refund:1.000" in lines["decision"]["scores"]


async def test_a_kill_loses_no_answer_and_blocks_no_session(shop, agents, held):
    root = shop()
    with server_process(root) as process:
        async with Served(base_url=process.url, timeout=30) as client:
            answered = (await client.chat("order 1", session_id="s")).json()
            cut = asyncio.create_task(client.chat("refund", session_id="s"))
            await eventually(lambda: len(agents.calls) == 2)
            process.kill()
            await asyncio.gather(cut, return_exceptions=True)
    async with served(root) as server:
        assert (await server.chat("order 2", session_id="s")).status_code == 200
        assert (await server.get(f"/v1/turns/{answered['turn_id']}")).json() == answered
        interrupted = (await server.get(f"/v1/turns/{agents.calls[1]['turn_id']}")).json()
    assert interrupted["status"] == "unknown"
    assert [call["message"] for call in agents.calls] == ["order 1", "refund", "order 2"]
    assert agents.calls[2]["history"][0]["content"] == "order 1"


async def test_expiry_keeps_unfinished_work(shop, agents, held):
    clock = SimulatedClock()
    async with served(shop(), clock=clock) as server:
        store = server.gateway.services.store
        await server.chat("order", session_id="old")
        running = asyncio.create_task(server.chat("refund", session_id="busy"))
        await eventually(lambda: len(agents.calls) == 2)
        await expire(store, clock.now() + 6 * 86400, 7 * 86400)
        assert len(await store.read("SELECT 1 FROM turns")) == 2
        await expire(store, clock.now() + 8 * 86400, 7 * 86400)
        for table in ("turns", "sessions"):
            assert [row[0] for row in await store.read(f"SELECT session_id FROM {table}")] == [
                "busy"
            ]
        held.set()
        assert (await running).status_code == 200


async def test_forget_leaves_no_byte_of_the_user(shop, agents, reach):
    agents.answers["orders"] = lambda body: {"reply_text": "ok", "profile": {"n": body["message"]}}
    root = shop()
    async with served(root) as server:
        await server.chat("order for Zebulon", user_id="gone", session_id="s")
        await server.chat("order for Annabel", user_id="kept", session_id="s")
        ran = await asyncio.to_thread(reach, "forget", "--user", "gone", "-c", root)
        on_disk = b"".join(
            path.read_bytes() for path in root.glob(".reach/state.db*") if path.is_file()
        )
    assert (ran.code, "turns: 1" in ran.out) == (0, True)
    assert (b"Zebulon" in on_disk, b"Annabel" in on_disk) == (False, True)


async def test_a_locked_store_acknowledges_nothing_and_recovers(shop, agents, monkeypatch):
    monkeypatch.setattr(sqlite, "_LOCK_SECONDS", 0.1)
    root = shop()
    async with served(root) as server:
        await server.chat("order")
        with closing(sqlite3.connect(root / ".reach/state.db", check_same_thread=False)) as other:
            await asyncio.to_thread(other.execute, "BEGIN IMMEDIATE")
            refused = await server.chat("order")
            assert (await server.get("/readyz")).status_code == 503
        assert (await server.chat("order")).status_code == 200
    assert (refused.status_code, "locked" in refused.json()["detail"]) == (503, True)
    assert len(agents.calls) == 2


async def test_a_full_disk_is_named_and_loses_nothing(shop, agents):
    async with served(shop()) as server:
        store = server.gateway.services.store
        first = (await server.chat("order")).json()
        await store.transact(("PRAGMA max_page_count = 1", ()))
        refused = await server.chat("order " + "x" * 50_000)
        await store.transact(("PRAGMA max_page_count = 1000000", ()))
        assert (await server.get(f"/v1/turns/{first['turn_id']}")).json() == first
    assert (refused.status_code, len(agents.calls)) == (503, 1)
    assert "disk space" in refused.json()["help"]


def test_a_damaged_store_is_named_and_left_alone(project, reach):
    root = project({"reach.yaml": "{}", ".reach/state.db": "not a database " * 100})
    ran = reach("forget", "--user", "u", "-c", root)
    assert (ran.code, "state.db" in ran.err, "help:" in ran.err) == (2, True, True)
    assert (root / ".reach/state.db").read_text() == "not a database " * 100


def test_another_programs_database_is_left_alone(project, reach, tmp_path):
    with closing(sqlite3.connect(tmp_path / "theirs.db")) as theirs:
        theirs.execute("CREATE TABLE sessions (id)")
    before = (tmp_path / "theirs.db").read_bytes()
    root = project({"reach.yaml": "{}"})
    ran = reach("forget", "--user", "u", "-c", root, "--db", tmp_path / "theirs.db")
    assert (ran.code, "another program" in ran.err) == (2, True)
    assert (tmp_path / "theirs.db").read_bytes() == before


async def test_a_store_is_migrated_whole_or_not_at_all(shop, monkeypatch, reach):
    root = shop()
    path = root / ".reach/state.db"
    async with served(root) as server:
        await server.chat("order")
    add_column = "ALTER TABLE turns ADD COLUMN mood TEXT"
    with monkeypatch.context() as patch:
        earlier = schema.MIGRATIONS
        patch.setattr(schema, "MIGRATIONS", (*earlier, (add_column, "not sql")))
        with pytest.raises(sqlite3.OperationalError):
            SqliteStore(path)
        patch.setattr(schema, "MIGRATIONS", (*earlier, (add_column,)))
        store = SqliteStore(path)
        assert [tuple(row) for row in await store.read("SELECT agent, mood FROM turns")] == [
            ("orders", None)
        ]
        await store.close()
    ran = await asyncio.to_thread(reach, "forget", "--user", "u", "-c", root)
    assert (ran.code, "upgrade reach" in ran.err) == (2, True)


def test_a_port_in_use_is_a_clear_error(project, reach):
    agent = "name: a\ncapabilities: [a.b]"
    root = project({"reach.yaml": "routing: {strategy: rules_only}", "agents/a.yaml": agent})
    with socket.create_server(("127.0.0.1", 0)) as taken:
        ran = reach("serve", "-c", root, "--port", taken.getsockname()[1])
    assert (ran.code, "--port" in ran.err) == (2, True)


async def test_a_demo_keeps_off_a_store_in_real_use(shop):
    root = shop()
    async with served(root, durable=True):
        with pytest.raises(ReachError, match="real use"):
            async with served(root, durable=True, call_agent=stand_in):
                pass
    async with served(root, durable=True, call_agent=stand_in) as demo:
        assert "You said: order" in (await demo.chat("order")).json()["answer"]
