import asyncio
import json

import openai
import pytest
from aiohttp import web

from reach_cli.core.sse import EventParser
from tests.support.servers import eventually, served


def events(response):
    return [(each.name, json.loads(each.data)) for each in EventParser().feed(response.content)]


def streaming(*pieces, cut=False):
    async def answer(body):
        response = web.StreamResponse(headers={"content-type": "text/event-stream"})
        await response.prepare(body["request"])
        for piece in pieces:
            await response.write(f"data: {json.dumps({'text': piece})}\n\n".encode())
        if cut:
            await asyncio.sleep(0.1)
            body["request"].transport.abort()
        else:
            await response.write(b"event: done\ndata: {}\n\n")
        return response

    return answer


async def test_a_message_is_routed_answered_and_stored(shop, agents):
    async with served(shop()) as server:
        response = await server.chat("my order", user_id="u1", headers={"x-reach-trace": "abc"})
        answer = response.json()
        assert (await server.get(f"/v1/turns/{answer['turn_id']}")).json() == answer
        turn = await server.gateway.turns.get(answer["turn_id"])
    assert (answer["status"], answer["answer"]) == ("completed", "orders: my order")
    assert (answer["matched_agent"], answer["matched_capability"]) == ("orders", "order.track")
    assert answer["trace_id"] == response.headers["x-reach-trace"] == "abc"
    assert [event["event"] for event in turn.events] == [
        "ingress",
        "memory",
        "route",
        "agent_call",
        "agent_reply",
    ]
    [call] = agents.calls
    assert (call["user_id"], call["caller"], call["hop_count"]) == ("u1", "user_proxy", 0)


async def test_route_calls_no_agent_and_is_traced(shop, agents):
    async with served(shop()) as server:
        answer = (await server.post("/v1/route", json={"query": "订单", "trace_id": "d-1"})).json()
        rows = await server.gateway.services.store.read("SELECT trace_id, agent FROM turns")
    assert (answer["matched_agent"], answer["via"], answer["trace_id"]) == ("orders", "rule", "d-1")
    assert [tuple(row) for row in rows] == [("d-1", "orders")]
    assert not agents.calls


@pytest.mark.parametrize(("text", "word"), [("hello", "Sorry"), ("你好", "抱歉")])
async def test_a_refusal_is_in_the_users_language(shop, text, word):
    async with served(shop()) as server:
        answer = (await server.chat(text)).json()
    assert (answer["status"], answer["matched_agent"]) == ("refused", None)
    assert answer["answer"].startswith(word)


async def test_an_agents_failure_is_a_problem_unless_it_has_a_fixed_reply(shop, agents):
    agents.answers["orders"] = agents.answers["finance"] = lambda _: web.Response(status=500)
    async with served(shop(finance={"on_failure": "Please try later."})) as server:
        failed, covered = await server.chat("order"), await server.chat("refund")
        stored = (await server.get(f"/v1/turns/{failed.json()['turn_id']}")).json()
    assert (failed.status_code, failed.headers["content-type"]) == (502, "application/problem+json")
    assert stored["status"] == "failed"
    assert (covered.status_code, covered.json()["answer"]) == (200, "Please try later.")


async def test_a_stream_gives_pieces_then_the_result(shop, agents):
    agents.answers["orders"] = streaming("On its ", "way")
    async with served(shop()) as server:
        pieces = events(await server.chat("order", stream=True))
        whole = events(await server.chat("refund", stream=True))
    assert pieces[:2] == [("delta", {"text": "On its "}), ("delta", {"text": "way"})]
    assert (pieces[2][0], pieces[2][1]["answer"], len(pieces)) == ("done", "On its way", 3)
    assert whole[0] == ("delta", {"text": "finance: refund"})


async def test_a_cut_stream_ends_in_an_error_and_is_stored_as_partial(shop, agents):
    agents.answers["orders"] = streaming("On its ", cut=True)
    async with served(shop()) as server:
        first, (name, problem) = events(await server.chat("order", stream=True))
        stored = (await server.get(f"/v1/turns/{problem['turn_id']}")).json()
    assert (first, name) == (("delta", {"text": "On its "}), "error")
    assert (stored["status"], stored["answer"]) == ("partial", "On its ")


async def slowly(body):
    await asyncio.sleep(0.4)
    return {"reply_text": "at last"}


async def test_a_slow_turn_sends_one_notice(shop, agents):
    agents.answers["orders"] = slowly
    root = shop({"waiting_notice": "Looking…", "waiting_notice_after": "50ms"})
    async with served(root) as server:
        got = events(await server.chat("order", stream=True))
    assert [name for name, _ in got] == ["notice", "delta", "done"]


async def test_a_turn_past_its_budget_goes_on_in_the_background(shop, agents):
    agents.answers["orders"] = slowly
    async with served(shop(background={"time_budget": "50ms"})) as server:
        response = await server.chat("order")
        assert (response.status_code, response.json()["status"]) == (202, "pending")
        turn = await server.gateway.wait(response.json()["turn_id"], 20)
    assert (turn.answer, len(agents.calls)) == ("at last", 1)


async def test_an_idempotency_key_gives_the_first_result(shop, agents):
    agents.answers["orders"], key = slowly, {"idempotency-key": '"k1"'}
    async with served(shop()) as server:
        first = asyncio.create_task(server.chat("order", key))
        await eventually(lambda: agents.calls)
        assert (await server.chat("order", key)).status_code == 409
        assert (await first).json() == (await server.chat("order", key)).json()
        assert (await server.chat("another order", key)).status_code == 422
        assert len(agents.calls) == 1
        assert (await server.chat("order", key, caller="app:other")).status_code == 200
    assert len(agents.calls) == 2


async def test_the_openai_client_chats_and_streams(shop, agents):
    agents.answers["finance"] = streaming("Refund ", "sent")
    async with (
        served(shop()) as server,
        openai.AsyncOpenAI(base_url=f"{server.url}/v1", api_key="unused") as client,
    ):
        create = client.chat.completions.create
        messages = [
            {"role": "system", "content": "Be brief."},
            {"role": "user", "content": "hi"},
            {"role": "assistant", "content": "hello"},
            {"role": "user", "content": [{"type": "text", "text": "my order"}]},
        ]
        whole = await create(model="reach", messages=messages, user="u1")
        stream = await create(
            model="reach",
            messages=[{"role": "user", "content": "refund"}],
            stream=True,
            stream_options={"include_usage": True},
        )
        chunks = [chunk async for chunk in stream]
        assert [model.id async for model in client.models.list()] == ["reach"]
    assert whole.choices[0].message.content == "orders: my order"
    assert agents.calls[0]["history"] == messages[1:3]
    assert "".join(c.choices[0].delta.content or "" for c in chunks[:-1]) == "Refund sent"
    assert chunks[-1].usage.total_tokens > 0


async def test_the_openai_client_does_not_repeat_a_call_that_may_have_arrived(shop, agents):
    agents.answers["orders"] = lambda _: web.Response(status=500)
    async with (
        served(shop()) as server,
        openai.AsyncOpenAI(base_url=f"{server.url}/v1", api_key="unused") as client,
    ):
        with pytest.raises(openai.InternalServerError, match="orders"):
            await client.chat.completions.create(
                model="reach", messages=[{"role": "user", "content": "order"}]
            )
    assert len(agents.calls) == 1
