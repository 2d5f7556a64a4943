import asyncio
import random

from tests.support.flows import Gate, MovableClock, outcome
from tests.support.servers import eventually


async def send(client, text, **fields):
    answer = await client.chat(text, **{"background": True, "session_id": "s", **fields})
    assert (answer.status_code, answer.json()["status"]) == (202, "pending"), answer.text
    return answer.json()["turn_id"]


async def test_a_background_turn_is_stored_then_answered_on_dbos(shop, serve, state):
    async with serve(shop(state=state), durable=True) as client:
        turn = await outcome(client, await send(client, "my order"))
    assert (turn["status"], turn["answer"]) == ("completed", "orders: my order")


async def test_one_sequence_orders_background_and_synchronous_turns(shop, serve, agents):
    chance = random.Random(5)

    async def slowly(body):
        await asyncio.sleep(chance.random() / 100)
        return {"reply_text": "ok"}

    agents.answers["orders"] = slowly
    async with serve(shop(background={"concurrency": 2})) as client:
        for number in range(24):
            session = f"s{number % 3}"
            if chance.random() < 0.25:
                assert (await client.chat(f"order {number}", session_id=session)).status_code == 200
            else:
                await send(client, f"order {number}", session_id=session)
        await client.gateway.services.jobs.idle()
    for first in range(3):
        heard = [call["message"] for call in agents.calls if call["session_id"] == f"s{first}"]
        assert heard == [f"order {number}" for number in range(first, 24, 3)]


async def test_jobs_that_start_out_of_order_do_not_deadlock(shop, serve, agents):
    gate = agents.answers["orders"] = Gate({"reply_text": "ok"})
    async with serve(shop(background={"concurrency": 1})) as client:
        ids = [await send(client, f"order {number}") for number in range(4)]
        for turn_id in reversed(ids):
            client.gateway.services.jobs.submit("turn", turn_id)
        gate.opened.set()
        await outcome(client, ids[-1])
    assert [call["message"] for call in agents.calls] == [f"order {n}" for n in range(4)]


async def test_a_turn_past_its_budget_goes_on_and_is_not_sent_again(shop, serve, agents):
    gate = agents.answers["orders"] = Gate({"reply_text": "at last"})
    async with serve(shop(background={"time_budget": "50ms"})) as client:
        answer = await client.chat("order")
        assert answer.status_code == 202
        client.gateway.services.jobs.submit("turn", answer.json()["turn_id"])
        await client.gateway.services.jobs.idle()
        gate.opened.set()
        assert (await outcome(client, answer.json()["turn_id"]))["answer"] == "at last"
    assert gate.reached == 1


async def test_a_stale_turn_expires_visibly_and_frees_its_session(shop, serve, agents):
    gate, clock = Gate({"reply_text": "ok"}), MovableClock()
    agents.answers["orders"] = gate
    async with serve(shop(), clock=clock) as client:
        _, stale = await send(client, "order 1"), await send(client, "订单 2")
        await eventually(lambda: gate.reached)
        clock.lead = 301
        fresh = await send(client, "order 3")
        gate.opened.set()
        assert (await outcome(client, fresh))["status"] == "completed"
        expired = await outcome(client, stale)
    assert (expired["status"], expired["error"]["code"]) == ("expired", "expired")
    assert "重新发送" in expired["answer"]
    assert [call["message"] for call in agents.calls] == ["order 1", "order 3"]


async def test_a_full_queue_refuses_new_turns_but_not_a_repeat(shop, serve, agents):
    gate = agents.answers["orders"] = Gate({"reply_text": "ok"})
    key = {"idempotency-key": "k"}
    async with serve(shop(background={"queue_limit": 2})) as client:
        first = await send(client, "order 1", headers=key)
        await send(client, "order 2")
        refused = await client.chat("order 3", background=True)
        assert (refused.status_code, refused.headers["retry-after"]) == (503, "5")
        assert await send(client, "order 1", headers=key) == first
        gate.opened.set()
        await client.gateway.services.jobs.idle()
        again = await client.chat("order 1", key, background=True, session_id="s")
        assert (again.status_code, again.json()["answer"]) == (200, "ok")
    assert gate.reached == 2


async def test_a_burst_is_answered_once(shop, serve, agents):
    key = {"idempotency-key": "k"}
    async with serve(shop(background={"merge_window": "300ms"})) as client:
        ids = [await send(client, "hello"), await send(client, "my order")]
        ids.append(await send(client, "is late", headers=key))
        apart = await send(client, "thanks", agent_id="finance")
        await outcome(client, apart)
        turns = [await outcome(client, turn_id) for turn_id in ids]
        again = await client.chat("is late", key, background=True, session_id="s")
    assert [call["message"] for call in agents.calls] == ["hello\nmy order\nis late", "thanks"]
    assert [turn["merged_into"] for turn in turns] == [*ids[1:], None]
    assert again.json()["answer"] == turns[-1]["answer"] == "orders: hello\nmy order\nis late"


async def test_a_full_agent_is_waited_for(shop, serve, agents):
    async def slowly(body):
        await asyncio.sleep(0.03)
        return {"reply_text": "ok"}

    agents.answers["orders"] = slowly
    async with serve(shop(orders={"max_concurrency": 1, "queue_timeout": "1ms"})) as client:
        ids = [await send(client, "order", session_id=f"s{n}") for n in range(3)]
        assert [(await outcome(client, each))["status"] for each in ids] == ["completed"] * 3
    assert len(agents.calls) == 3


async def test_shutting_down_starts_no_further_call_and_loses_none(shop, serve, agents):
    gate = agents.answers["orders"] = Gate({"reply_text": "ok"})
    root = shop(background={"concurrency": 1})
    async with serve(root) as client:
        ids = [await send(client, "order", session_id=f"s{n}") for n in range(3)]
        await eventually(lambda: gate.reached)
        asyncio.get_running_loop().call_later(0.1, gate.opened.set)
    assert gate.reached == 1
    async with serve(root) as client:
        assert [(await outcome(client, each))["status"] for each in ids] == ["completed"] * 3
    assert gate.reached == 3
