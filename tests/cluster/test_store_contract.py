"""What the records may rely on, whichever database is underneath."""

import asyncio
import random

import pytest

from reach_cli.core.errors import Conflict
from reach_cli.store.records.leases import Lease
from reach_cli.store.table import require, require_row

PUT = "INSERT INTO signing_keys VALUES (?, ?)"
COUNT_UP = (
    "INSERT INTO leases VALUES (?, 1) ON CONFLICT (owner)"
    " DO UPDATE SET expires_at = leases.expires_at + 1 RETURNING expires_at"
)


async def names(store):
    return [row[0] for row in await store.read("SELECT name FROM signing_keys ORDER BY name")]


async def test_a_transaction_sees_its_own_writes_and_gives_each_statements_rows(store):
    written, [row] = await store.transact(
        (PUT, ("a", "b")), ("SELECT name, value FROM signing_keys WHERE name <> '?'", ())
    )
    assert written == []
    assert (row[0], row["value"], tuple(row)) == ("a", "b", ("a", "b"))
    assert dict(row) == {"name": "a", "value": "b"}


@pytest.mark.parametrize("value", [None, "", 0, -5, 2**40, 1.0, 1798907487.1234567, 1e-300])
async def test_values_come_back_as_they_went_in(store, value):
    [row] = await store.read("SELECT ?", value)
    assert (row[0], type(row[0])) == (value, type(value))


async def test_sums_and_tests_are_plain_numbers(store):
    insert = "INSERT INTO sessions (session_key, last_seq) VALUES (?, ?)"
    await store.transact((insert, ("a", 1)), (insert, ("b", 2)))
    [row] = await store.read("SELECT SUM(last_seq), AVG(last_seq), COUNT(*) > 1 FROM sessions")
    assert [repr(value) for value in row] == ["3", "1.5", "1"]


async def test_any_text_is_kept_apart_whole_and_in_order(store):
    chance = random.Random(7)
    pieces = ["\0", "\1", "\2", "a", "B", "'", "\\", "?", "$1", "退", "😀", " "]
    texts = {"".join(chance.choices(pieces, k=chance.randint(0, 5))) for _ in range(500)}
    await store.transact(*((PUT, (text, text)) for text in texts))
    assert await names(store) == sorted(texts)


async def test_a_large_value_goes_both_ways(store):
    text = "退款" * 2_000_000
    _, [row] = await store.transact((PUT, ("a", text)), ("SELECT value FROM signing_keys", ()))
    assert row[0] == text


async def test_a_failed_transaction_leaves_nothing_and_spares_its_neighbours(store):
    outcomes = await asyncio.gather(
        store.transact((PUT, ("a", ""))),
        store.transact((PUT, ("b", "")), (PUT, ("a", ""))),
        store.transact((PUT, ("c", "")), require("1 = ?", 2)),
        store.transact((PUT, ("d", "")), ("SELECT nonsense", ())),
        store.transact((PUT, ("b", "")), require("1 = ?", 1)),
        return_exceptions=True,
    )
    assert [isinstance(each, Conflict) for each in outcomes] == [False, True, True, False, False]
    assert "nonsense" in str(outcomes[3])
    assert await names(store) == ["a", "b"]


async def test_transactions_commit_in_the_order_of_their_calls(store):
    outcomes = await asyncio.gather(*(store.transact((COUNT_UP, ("a",))) for _ in range(300)))
    assert [rows[0][0][0] for rows in outcomes] == list(range(1, 301))


async def test_a_caller_that_leaves_harms_nobody(store):
    leaving = [store.transact((PUT, ("a", ""))), store.read("SELECT 1")]
    tasks = [asyncio.create_task(each) for each in leaving]
    await asyncio.sleep(0)
    for task in tasks:
        task.cancel()
    await store.transact((PUT, ("b", "")))
    assert "b" in await names(store)


async def test_processes_that_write_the_same_rows_lose_no_update(open_store):
    stores, chance = await asyncio.gather(*(open_store() for _ in range(3))), random.Random(3)
    await asyncio.gather(
        *(each.transact((COUNT_UP, (chance.choice("abcde"),))) for each in stores * 100)
    )
    assert (await stores[0].read("SELECT SUM(expires_at) FROM leases"))[0][0] == 300


async def test_of_processes_that_require_one_row_as_it_was_only_one_goes_on(open_store):
    stores = await asyncio.gather(*(open_store() for _ in range(4)))
    for name in map(str, range(30)):
        await stores[0].transact((PUT, (name, "free")))
        take = (
            require_row("signing_keys WHERE name = ? AND value = 'free'", name),
            ("UPDATE signing_keys SET value = 'taken' WHERE name = ?", (name,)),
        )
        tries = (store.transact(*take) for store in stores)
        outcomes = await asyncio.gather(*tries, return_exceptions=True)
        assert sum(isinstance(each, Conflict) for each in outcomes) == 3


async def test_one_process_has_a_duty_and_one_other_inherits_it(open_store):
    leases = [Lease(await open_store()) for _ in range(4)]
    await asyncio.gather(*(lease.renew() for lease in leases))
    while leases:
        holds = await asyncio.gather(*(lease.holds_duty("mailbox") for lease in leases))
        assert holds.count(True) == 1
        await leases.pop(holds.index(True)).release()
