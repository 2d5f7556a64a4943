import asyncio
import json
from contextlib import asynccontextmanager

import pytest

from reach_cli.core.text import estimate_tokens
from tests.support.backend import KEYS, bearer, shop_files
from tests.support.scripted_server import events, hang
from tests.support.servers import eventually, served


def says(text):
    usage = {"prompt_tokens": 10, "completion_tokens": 1}
    return {"choices": [{"message": {"content": text}}], "usage": usage}


def calls(*wanted):
    answer = says(None)
    answer["choices"][0]["message"]["tool_calls"] = [
        {"id": f"c{n}", "function": {"name": name, "arguments": _text(arguments)}}
        for n, (name, arguments) in enumerate(wanted)
    ]
    return answer


def _text(arguments):
    return arguments if isinstance(arguments, str) else json.dumps(arguments)


LOOK_UP = ("order", {"order_id": "A1"})
REFUND = ("refund", {"order_id": "A1"})


@pytest.fixture
def assistant(project, backend):
    """Serves one `openai` agent, whose model is the backend's /v1."""

    @asynccontextmanager
    async def serve(*tools, transport=None, agent=None, files=None, **settings):
        way = {"type": "openai", "endpoint": f"{backend.url}/v1", "model": "m", **(transport or {})}
        declared = {"name": "orders", "capabilities": ["order.track"], "channels": [way]}
        root = project(shop_files(declared | (agent or {}), *tools, **settings) | (files or {}))
        async with served(root, KEYS["user"]) as client:
            yield client

    return serve


def results(backend):
    messages = backend.heard("v1")[-1].json["messages"]
    return [each["content"] for each in messages if each["role"] == "tool"]


async def test_independent_calls_run_at_once_and_their_results_go_back(assistant, backend):
    both = asyncio.Barrier(2)

    async def order(request):
        await both.wait()
        return {"status": request.path[-2:], "card": "4111"}

    backend.on("order", order)
    backend.on("v1", calls(LOOK_UP, ("order", {"order_id": "B2"})), says("Both shipped."))
    parameters = backend.order_tool()["parameters"]
    with_bound = parameters | {"properties": parameters["properties"] | {"customer_id": {}}}
    async with assistant(backend.order_tool(result=["status"], parameters=with_bound)) as client:
        answer = (await client.chat("where are they", user_id="u1")).json()
        turn = await client.gateway.turns.get(answer["turn_id"])
    assert (answer["status"], answer["answer"]) == ("completed", "Both shipped.")
    assert results(backend) == ['{"status":"A1"}', '{"status":"B2"}']
    assert backend.heard("v1")[0].json["tools"][0]["function"]["parameters"] == parameters
    assert [e["outcome"] for e in turn.events if e["event"] == "tool_call"] == ["ok", "ok"]
    assert [e["input_tokens"] for e in turn.events if e["event"] == "agent_reply"] == [20]


@pytest.mark.parametrize("wrong", [("order", '{"order_id": '), ("order", {}), ("nothing", {})])
async def test_a_malformed_call_is_corrected_once(assistant, backend, wrong):
    async with assistant(backend.order_tool()) as client:
        backend.on("v1", calls(wrong), calls(LOOK_UP), says("Shipped."))
        assert (await client.chat("hi", user_id="u1")).json()["answer"] == "Shipped."
        assert "error" in json.loads(results(backend)[0])
        backend.on("v1", calls(wrong))
        failed = await client.chat("hi", user_id="u1")
    assert failed.status_code == 502
    assert "wrongly again" in failed.json()["detail"]
    assert (len(backend.heard("v1")), len(backend.heard("order"))) == (5, 1)


async def test_the_model_hears_of_a_failed_tool_but_not_its_address_or_body(assistant, backend):
    backend.on("order", 404)
    backend.on("v1", calls(LOOK_UP), says("I cannot find it."))
    async with assistant(backend.order_tool()) as client:
        assert (await client.chat("hi", user_id="u1")).json()["answer"] == "I cannot find it."
    assert json.loads(results(backend)[0]) == {"error": 'tool "order" answered HTTP 404'}


async def test_the_loop_ends_at_its_step_limit(assistant, backend):
    backend.on("v1", calls(LOOK_UP))
    async with assistant(backend.order_tool(), transport={"max_steps": 3}) as client:
        failed = await client.chat("hi", user_id="u1")
    assert "after 3 steps" in failed.json()["detail"]
    assert (len(backend.heard("v1")), len(backend.heard("order"))) == (3, 2)


async def test_the_loop_ends_at_its_time_budget(assistant, backend):
    backend.on("v1", calls(LOOK_UP))
    backend.on("order", hang)
    async with assistant(backend.order_tool(), transport={"time_budget": 0.2}) as client:
        assert (await client.chat("hi", user_id="u1")).status_code == 504


async def test_a_huge_result_is_cut_to_the_context_budget(assistant, backend):
    backend.on("order", {"log": "运输中 " * 200_000})
    backend.on("v1", calls(LOOK_UP), says("On its way."))
    async with assistant(backend.order_tool(), agent={"context_tokens": 2000}) as client:
        assert (await client.chat("hi", user_id="u1")).json()["answer"] == "On its way."
    assert 200 < estimate_tokens(backend.heard("v1")[-1].body.decode()) <= 1720
    assert results(backend)[0].endswith("ask for less]")


async def test_an_agent_that_only_reads_streams(assistant, backend):
    def chunk(**delta):
        return {"choices": [{"delta": delta}]}

    call = {"index": 0, "id": "c", "function": {"name": "order", "arguments": '{"order_id":"A"}'}}
    backend.on(
        "v1",
        events(chunk(content="Let me see."), chunk(tool_calls=[call]), "[DONE]"),
        events(chunk(content="It has "), chunk(content="shipped."), "[DONE]"),
    )
    async with assistant(backend.order_tool()) as client:
        stream = (await client.chat("hi", user_id="u1", stream=True)).text
    assert stream.count("event: delta") == 3
    assert json.dumps("Let me see.\n\nIt has shipped.") in stream


async def test_the_model_gets_the_result_of_a_write_and_cannot_repeat_it(assistant, backend):
    backend.on("refund", {"refund_id": "R1"})
    backend.on("v1", calls(REFUND, REFUND), calls(REFUND), says("Refunded as R1."))
    async with assistant(backend.refund_tool(approval="none")) as client:
        answer = (await client.chat("refund it", user_id="u1")).json()
    assert (answer["answer"], len(answer["action_ids"])) == ("Refunded as R1.", 1)
    assert set(results(backend)) == {'{"result":{"refund_id":"R1"},"status":"success"}'}
    assert len(backend.heard("refund")) == 1


async def test_the_models_reply_is_not_streamed_before_approval(assistant, backend):
    backend.on("v1", calls(REFUND), says("Your money is back."))
    async with assistant(backend.refund_tool()) as client:
        stream = (await client.chat("refund it", user_id="u1", stream=True)).text
        assert "money" not in stream
        assert "waiting for approval" in stream
        [action] = (await client.get("/v1/actions", headers=bearer("reader"))).json()["actions"]
        await client.post(f"/v1/actions/{action['id']}/approve", headers=bearer("approver"))
        turn = await client.gateway.wait(action["source_ref"], 20)
    assert turn.answer == "Your money is back."


async def test_a_write_is_reported_even_if_the_model_then_fails(assistant, backend):
    backend.on("v1", calls(REFUND), 400)
    async with assistant(backend.refund_tool(approval="none")) as client:
        answer = (await client.chat("refund it", user_id="u1")).json()
    assert answer["answer"] == "Your request (refund) has been carried out."
    assert "HTTP 400" in answer["error"]["detail"]


async def test_a_read_only_callers_model_is_neither_offered_a_write_nor_obeyed(assistant, backend):
    backend.on("v1", calls(REFUND), says("I cannot."))
    tools = (backend.order_tool(), backend.refund_tool(approval="none"))
    async with assistant(*tools, keys=[{"key": "look", "read_only": True}]) as client:
        answer = (await client.chat("refund it", bearer("look"), user_id="u1")).json()
    assert [each["function"]["name"] for each in backend.heard("v1")[0].json["tools"]] == ["order"]
    assert (answer["action_ids"], backend.heard("refund")) == ([], [])


async def test_under_a_shared_quota_the_higher_priority_goes_first(assistant, backend):
    backend.on("v1", says("ok"))
    way = {"type": "openai", "endpoint": f"{backend.url}/v1", "model": "m", "quota": "1/50ms"}
    vip = {"name": "vip", "capabilities": ["vip.help"], "channels": [way | {"priority": 5}]}
    async with assistant(transport=way, files={"agents/vip.yaml": vip}) as client:
        gate, limiter = asyncio.Event(), client.gateway.services.outbound.limiter
        hit, running = limiter.hit, client.gateway.running

        async def hit_once_all_wait(key, rate):
            await gate.wait()
            return await hit(key, rate)

        limiter.hit = hit_once_all_wait
        chats = []
        for name in ("orders", "orders", "vip"):
            chats.append(asyncio.create_task(client.chat(f"{name}{len(chats)}", agent_id=name)))
            await eventually(lambda: sum(bool(r.claim) for r in running.values()) == len(chats))
        gate.set()
        assert [each.status_code for each in await asyncio.gather(*chats)] == [200] * 3
    asked = [each.json["messages"][-1]["content"] for each in backend.heard("v1")]
    assert asked == ["vip2", "orders0", "orders1"]


async def test_a_call_that_gets_no_quota_in_time_is_told_to_come_back(assistant, backend):
    backend.on("v1", says("ok"))
    transport = {"quota": "1/min", "time_budget": 0.3}
    async with assistant(backend.order_tool(), transport=transport) as client:
        first, second = [await client.chat("hi", user_id="u1") for _ in range(2)]
    assert (first.status_code, second.status_code) == (200, 503)
    assert int(second.headers["retry-after"]) > 1
    assert len(backend.heard("v1")) == 1


@pytest.mark.parametrize(
    ("message", "parameters", "reported", "answered"),
    [
        ("hi", {}, 10, 5),
        ("word " * 250, {}, 10, 2),
        ("hi", {"max_tokens": 300}, 10, 3),
        ("hi", {}, 600, 2),
        ("word " * 1000, {}, 10, 1),
    ],
    ids=["short", "long", "max_tokens", "more than reckoned", "above the quota"],
)
async def test_calls_keep_within_a_token_quota(
    assistant, backend, message, parameters, reported, answered
):
    backend.on("v1", says("ok") | {"usage": {"prompt_tokens": reported}})
    transport = {"token_quota": "1000/min", "time_budget": 0.3, "parameters": parameters}
    async with assistant(transport=transport) as client:
        answers = [await client.chat(message) for _ in range(5)]
    assert [each.status_code for each in answers] == [200] * answered + [503] * (5 - answered)
    assert all("token_quota of 1000/60s" in each.text for each in answers[answered:])
    assert len(backend.heard("v1")) == answered
