import asyncio
import inspect
import json
import subprocess
import sys
from functools import partial
from types import SimpleNamespace

import pytest

from reach_cli import Answer, ApiError, AsyncClient, Client, Delta
from reach_cli.core.errors import CallFailed, ReachError
from tests.support.ruled_shop import shop_files
from tests.support.scripted_server import closed_url, events, hang_up, respond, scripted
from tests.support.servers import eventually, served

__all__ = ["closed_url", "scripted"]

KEY = "a-key-of-some-length"


@pytest.fixture(params=[Client, AsyncClient])
async def connect(request):
    """Gives either client behind one awaited face, with `stream` gathered into a list."""
    opened = []

    async def call(client, name, *arguments, into=None, **options):
        method = getattr(client, name)
        if isinstance(client, Client):
            result = await asyncio.to_thread(method, *arguments, **options)
            return await asyncio.to_thread(into.extend, result) if name == "stream" else result
        if name != "stream":
            return await method(*arguments, **options)
        async for part in method(*arguments, **options):
            into.append(part)
        return None

    def connect(url, **options):
        client = request.param(url, **options)
        opened.append(client)
        names = [name for name in dir(client) if not name.startswith("_")]
        return SimpleNamespace(**{name: partial(call, client, name) for name in names})

    yield connect
    for client in opened:
        await call(client, "close")


@pytest.fixture
async def server(project, agents):
    keys = {"server": {"api_keys": [{"key": "${SHOP_KEY:-" + KEY + "}"}]}}
    async with served(project(shop_files(agents, settings=keys))) as running:
        yield running


async def test_a_conversation_from_route_to_trace(connect, server, agents, monkeypatch, closed_url):
    monkeypatch.setenv("REACH_API_KEY", KEY)
    monkeypatch.setenv("HTTP_PROXY", closed_url)
    client = connect(server.url)
    routed = await client.route(query="我的快递呢", caller="user_proxy", trace_id="demo/0001")
    assert (routed.matched_agent, routed.via, routed.trace_id) == ("orders", "rule", "demo/0001")
    assert json.loads(routed.json())["matched_capability"] == "order.track"
    assert (await client.trace("demo/0001")).turns[0].query == "我的快递呢"

    first = await client.chat("my parcel", user_id="alice", idempotency_key="once")
    assert first == await client.chat("my parcel", user_id="alice", idempotency_key="once")
    assert (first.status, first.answer) == ("completed", "orders: my parcel")
    await client.chat("an invoice", user_id="alice", session_id=first.session_id)
    assert [len(call["history"]) for call in agents.calls] == [0, 2]

    assert await client.turn(first.turn_id) == first
    label = await client.feedback(first.turn_id, expected_agent="billing")
    assert label.expected_agent == "billing"
    assert [turn.agent for turn in (await client.traces(user_id="alice")).turns] == [
        "billing",
        "orders",
    ]
    assert (await client.stats()).statuses == {"completed": 2}


async def test_a_stream_ends_with_its_answer_or_raises(connect, server, agents):
    client, parts = connect(server.url, api_key=KEY), []
    pieces = [("delta", {"text": "明天"}), ("delta", {"text": "到"})]
    agents.answers["orders"] = lambda body: events(*pieces, "[DONE]")(body["request"])
    await client.stream("parcel", into=parts)
    assert parts[:2] == [Delta("明天"), Delta("到")]
    assert isinstance(parts[2], Answer) and parts[2].answer == "明天到"

    agents.answers["orders"] = lambda body: events(*pieces, hang_up)(body["request"])
    with pytest.raises(ApiError) as caught:
        await client.stream("parcel", into=parts)
    stored = await client.turn(caught.value.turn_id)
    assert (stored.status, stored.answer, parts[3:]) == ("partial", "明天到", parts[:2])


async def test_a_problem_becomes_an_error_with_its_fields(connect, server, agents):
    for call in (connect(server.url).chat, partial(connect(server.url).stream, into=[])):
        with pytest.raises(ApiError) as caught:
            await call("parcel")
        assert (caught.value.status, caught.value.code) == (401, "unauthorized")
    agents.answers["orders"] = {"content": "oops"}
    with pytest.raises(ApiError, match="reply_text") as caught:
        await connect(server.url, api_key=KEY).chat("parcel")
    assert caught.value.status == 502 and caught.value.turn_id and caught.value.trace_id


async def test_what_is_not_reach_gives_a_plain_error(connect, scripted, closed_url):
    with pytest.raises(CallFailed, match="could not connect") as caught:
        await connect(closed_url).chat("hi")
    assert not caught.value.maybe_sent
    other = await scripted(
        respond(200, b"<html>"), respond(503, b"busy", Retry_After="7"), events()
    )
    client = connect(other.url)
    with pytest.raises(CallFailed, match="not reach's"):
        await client.chat("hi")
    with pytest.raises(ApiError) as caught:
        await client.chat("hi")
    assert (caught.value.status, caught.value.retry_after) == (503, 7)
    with pytest.raises(CallFailed, match="stopped before"):
        await client.stream("hi", into=[])
    with pytest.raises(ReachError, match="not a URL"):
        connect("ftp://127.0.0.1")


async def test_an_id_stays_one_part_of_the_path(connect, scripted):
    other = await scripted({})
    with pytest.raises(ApiError):
        await connect(f"{other.url}/behind/proxy").turn("../x?y")
    assert other.probes[0].path.startswith("/behind/proxy/v1/turns/")


def test_both_clients_offer_the_same_calls():
    def calls(kind):
        public = [name for name in dir(kind) if not name.startswith("_")]
        return {name: inspect.signature(getattr(kind, name)).parameters for name in public}

    assert calls(Client) == calls(AsyncClient)


def test_the_sdk_loads_on_first_use_and_without_the_server():
    script = (
        "import sys, reach_cli; assert 'httpx' not in sys.modules; reach_cli.Client;"
        "assert not {'aiohttp', 'numpy', 'starlette', 'yaml'} & set(sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


async def test_an_action_is_listed_and_decided(connect, project, agents):
    keys = [{"key": "${SHOP_KEY:-" + KEY + "}", "role": "approver"}]
    settings = {"server": {"api_keys": keys}, "actions": {"enabled": True}}
    refund = {
        "name": "refund",
        "description": "Refund one order.",
        "behavior": "write",
        "public": True,
        "parameters": {"type": "object", "properties": {"message": {"type": "string"}}},
        "http": {"method": "POST", "url": f"{agents.url}/refund"},
    }
    files = shop_files(agents, settings=settings, orders={"tools": ["refund"]})
    agents.answers["orders"] = lambda body: {
        "reply_text": "Refunded.",
        "actions": [{"tool": "refund", "arguments": {"message": body["message"]}}],
    }
    async with served(project(files | {"tools/refund.yaml": refund})) as server:
        client = connect(server.url, api_key=KEY)
        wanted, unwanted = [await client.chat(f"parcel {n}", user_id="alice") for n in (1, 2)]
        assert len((await client.actions(status="awaiting_approval")).actions) == 2
        assert (await client.reject(unwanted.action_ids[0], note="no")).status == "rejected"
        await client.approve(wanted.action_ids[0])

        async def answered():
            return (await client.turn(wanted.turn_id)).answer == "Refunded."

        await eventually(answered)
        assert (await client.action(wanted.action_ids[0])).status == "success"
        with pytest.raises(ApiError) as caught:
            await client.settle(wanted.action_ids[0], done=False)
        assert caught.value.status == 409


async def test_a_background_turn_can_be_waited_for(connect, server, agents):
    async def slowly(request):
        await asyncio.sleep(0.2)
        return {"reply_text": "Tomorrow."}

    agents.answers["orders"] = slowly
    client = connect(server.url, api_key=KEY)
    pending = await client.chat("my parcel", background=True)
    assert pending.status == "pending"
    assert (await client.turn(pending.turn_id, wait=20)).answer == "Tomorrow."


@pytest.mark.parametrize("ending", ["/", "/v1", "/v1/"])
async def test_urls_and_idempotency_keys_as_people_write_them(connect, server, ending):
    send = partial(connect(server.url + ending, api_key=KEY).chat, "my parcel")
    first = await send(idempotency_key="订单-1")
    assert first == await send(idempotency_key="订单-1") != await send(idempotency_key="退款-1")


@pytest.mark.parametrize("key", ["“secret”", "secret\nmore"])
def test_a_key_that_cannot_be_sent_is_refused_unshown(key):
    with pytest.raises(ReachError, match="API key") as refusal:
        Client(api_key=key)
    assert "secret" not in str(refusal.value)
