import asyncio
import sqlite3
import time
from contextlib import closing

import pytest

from reach_cli.core.message import Message
from reach_cli.core.turn import Turn
from reach_cli.store.postgres import PostgresStore
from reach_cli.store.records.turns import Turns
from reach_cli.store.schema import all_tables
from reach_cli.store.sqlite import SqliteStore
from tests.cluster.conftest import ADMIN
from tests.support.servers import served


@pytest.fixture
def copy(reach):
    return lambda root: asyncio.to_thread(reach, "state", "copy", "-c", root, "--format", "json")


async def test_a_conversation_goes_on_in_postgres(shop, postgres_url, copy, replica, agents):
    key = {"idempotency-key": "k"}
    async with served(shop(), ADMIN) as laptop:
        first = (await laptop.chat("order 一\0\t\\N", key, session_id="s")).json()
    root = shop(state={"url": postgres_url})
    copied = (await copy(root)).json["copied"]
    assert (copied["turns"], copied["sessions"]) == (1, 1)

    server = await replica(root)
    assert (await server.chat("order 一\0\t\\N", key, session_id="s")).json() == first
    await server.chat("order again", session_id="s")
    assert agents.calls[-1]["history"][0]["content"] == "order 一\0\t\\N"


async def test_every_column_of_every_table_arrives(shop, postgres_url, copy):
    async with served(shop(), ADMIN):
        pass
    root, samples = shop(state={"url": postgres_url}), {str: "a\0\n", int: 2**40, float: 0.1}
    with closing(sqlite3.connect(root / ".reach/state.db")) as old:
        for table in all_tables():
            if table.name not in ("guard", "leases"):
                row = [samples[kind] for kind in table.columns.values()]
                old.execute(f"INSERT INTO {table.name} VALUES ({','.join('?' * len(row))})", row)
        old.commit()
        copied, new = (await copy(root)).json["copied"], await PostgresStore.open(postgres_url)
        for name in copied:
            sql = f"SELECT * FROM {name} ORDER BY 1"
            assert [tuple(row) for row in await new.read(sql)] == old.execute(sql).fetchall() != []
    await new.close()


async def test_nothing_is_copied_from_under_a_server_or_over_other_data(shop, postgres_url, copy):
    async with served(shop(), ADMIN) as laptop:
        await laptop.chat("order")
        assert "no Postgres store" in (await copy(shop())).err
        root = shop(state={"url": postgres_url})
        assert "later turns would be left behind" in (await copy(root)).err
    assert (await copy(root)).code == 0
    again = await copy(root)
    assert (again.code, "is not empty" in again.err) == (2, True)


async def test_a_turn_that_was_waiting_is_answered_after_the_move(
    shop, postgres_url, copy, replica
):
    root, message, now = shop(state={"url": postgres_url}), Message("order", "s"), time.time()
    old = SqliteStore(root / ".reach/state.db")
    waiting = Turn("t_1", "trace", message, now, message.session_key, background=True)
    await Turns(old).admit(waiting, owner="a process that has gone", keep_until=now + 60)
    await old.close()
    await copy(root)
    server = await replica(root)
    assert (await server.gateway.wait("t_1", 20)).answer == "orders: order"
