import asyncio
import re

import psycopg
import pytest

from reach_cli.core.errors import ReachError, StoreUnavailable
from reach_cli.store import schema
from reach_cli.store.backlog import Backlog
from reach_cli.store.postgres import PostgresStore
from tests.support.databases import free_port

PUT = "INSERT INTO signing_keys VALUES (?, '')"
TOUCH = "UPDATE signing_keys SET value = value || 'x' WHERE name = ?"


@pytest.fixture
def state(postgres_url):
    return {"url": postgres_url}


async def test_an_outage_is_reported_and_ends_unaided(store, postgres):
    await store.transact((PUT, ("before",)))
    await store.read("SELECT 1")
    with postgres.away():
        for call in (store.transact((PUT, ("during",))), store.read("SELECT 1")):
            with pytest.raises(StoreUnavailable, match="refused"):
                await call
    await store.transact((PUT, ("after",)))
    rows = await store.read("SELECT name FROM signing_keys ORDER BY name")
    assert [row[0] for row in rows] == ["after", "before"]


async def test_connections_that_died_while_idle_fail_no_call(store, postgres):
    await asyncio.gather(store.transact((PUT, ("a",))), store.read("SELECT 1"))
    postgres.execute(
        "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity"
        " WHERE application_name = 'reach'"
    )
    await store.transact((PUT, ("b",)))
    assert len(await store.read("SELECT 1 FROM signing_keys")) == 2


async def test_a_deadlock_is_tried_again(open_store):
    one, other = await open_store(), await open_store()
    await one.transact((PUT, ("a",)), (PUT, ("b",)))
    linger = ("SELECT pg_sleep(0.6)", ())
    await asyncio.gather(
        one.transact((TOUCH, ("a",)), linger, (TOUCH, ("b",))),
        other.transact((TOUCH, ("b",)), linger, (TOUCH, ("a",))),
    )
    assert [row[0] for row in await one.read("SELECT value FROM signing_keys")] == ["xx", "xx"]


async def test_a_frozen_replica_holds_up_only_its_rows_and_then_loses_them(store, postgres_url):
    await store.transact((PUT, ("a",)))
    frozen = psycopg.connect(postgres_url, application_name="reach")
    frozen.execute("UPDATE signing_keys SET value = 'frozen'")
    blocked = asyncio.create_task(store.transact((TOUCH, ("a",))))
    await asyncio.sleep(0)
    await store.transact((PUT, ("b",)))
    assert not blocked.done()
    await blocked
    with pytest.raises(psycopg.OperationalError):
        frozen.commit()
    assert (await store.read("SELECT value FROM signing_keys WHERE name = 'a'"))[0][0] == "x"


async def test_an_older_store_is_migrated_once_and_a_newer_one_refused(open_store, monkeypatch):
    await (await open_store()).transact((PUT, ("a",)))
    with monkeypatch.context() as patch:
        step = ("UPDATE signing_keys SET value = value || 'migrated'",)
        patch.setattr(schema, "MIGRATIONS", (*schema.MIGRATIONS, step))
        store, _ = await asyncio.gather(open_store(), open_store())
    assert (await store.read("SELECT value FROM signing_keys"))[0][0] == "migrated"
    with pytest.raises(ReachError, match="this reach reads up to"):
        await open_store()


async def test_another_programs_tables_are_left_alone(postgres, postgres_url):
    postgres.execute("CREATE TABLE sessions (id int)", postgres_url)
    with pytest.raises(ReachError, match="belongs to another program"):
        await PostgresStore.open(postgres_url)
    tables = "SELECT tablename FROM pg_tables WHERE schemaname = 'public'"
    assert postgres.execute(tables, postgres_url) == [("sessions",)]


@pytest.mark.parametrize(
    ("url", "said"),
    [
        ("postgresql://reach:hunter22@127.0.0.1:{closed}/x", "Connection refused"),
        ("postgresql://reach:hunter22@127.0.0.1:{port}/typo", 'database "typo" does not exist'),
        ("postgresql://reach:hunter22%zz@127.0.0.1:{port}/x", "is not a Postgres URL"),
        ("postgresql://reach:a@hunter22@127.0.0.1:{port}/x", "is not a Postgres URL"),
        ("mysql://reach:hunter22@127.0.0.1/x", "is not a Postgres URL"),
    ],
)
async def test_a_wrong_url_is_explained_without_its_password(postgres, url, said):
    with pytest.raises(ReachError, match=said) as raised:
        await PostgresStore.open(url.format(closed=free_port(), port=postgres.port))
    assert "hunter22" not in raised.value.message


async def test_a_database_that_cannot_hold_chinese_is_refused(postgres):
    postgres.execute("CREATE DATABASE western ENCODING 'LATIN1' TEMPLATE template0")
    with pytest.raises(ReachError, match="has the encoding LATIN1"):
        await PostgresStore.open(postgres.url_of("western"))


async def test_a_server_that_has_become_read_only_is_connected_to_afresh(store):
    await store.transact(("SET default_transaction_read_only = on", ()))
    with pytest.raises(StoreUnavailable, match="read-only"):
        await store.transact((PUT, ("a",)))
    assert await store.transact((f"{PUT} RETURNING name", ("a",))) == [[("a",)]]


async def test_a_sudden_backlog_is_not_scanned_once_for_each_of_its_rows(
    store, postgres_url, postgres
):
    add = (
        "INSERT INTO turns (turn_id, session_key, seq, background, finished_at)"
        " SELECT '{0}' || n, '{0}' || n, 1, 1, {0} FROM generate_series(1, {1}) AS n"
    )
    for sql in (add.format(1, 20_000), "VACUUM ANALYZE turns", add.format("NULL", 500)):
        postgres.execute(sql, postgres_url)

    class Explaining:
        async def read(self, sql, *parameters):
            return await store.read(f"EXPLAIN ANALYZE {sql}", *parameters)

    one = "SELECT 1 FROM turns WHERE turn_id = 'NULL9' AND finished_at IS NULL"
    plans = [await Backlog(Explaining()).ready("me", hops=False), await Explaining().read(one)]
    assert not re.findall(r"Rows Removed by [\w ]+: \d\d+", str(plans))
