import asyncio

import pytest
from hypothesis import given
from hypothesis import strategies as st

from reach_cli import ApiError, AsyncClient
from reach_cli.core.message import Message
from reach_cli.offline.traces.stats import percentiles
from tests.support.ruled_shop import shop_files
from tests.support.servers import served

KEYS = {
    "web": {"caller": "web"},
    "app": {"caller": "app:*"},
    "acme-reader": {"role": "reader", "tenant": "acme"},
    "reader": {"role": "reader"},
}


@pytest.fixture
async def server(project, agents, state):
    keys = [{"key": f"${{UNSET:-key-of-{name}}}", **fields} for name, fields in KEYS.items()]
    root = project(shop_files(agents, settings={"server": {"api_keys": keys}, "state": state}))
    async with served(root) as running:
        running.root = root
        running.clients = {
            name: AsyncClient(running.url, api_key=f"key-of-{name}") for name in KEYS
        }
        yield running
        for client in running.clients.values():
            await client.close()


async def test_each_key_sees_only_its_own_even_within_one_trace(server):
    clients = server.clients
    own = await clients["web"].chat("parcel of web", trace_id="shared-id")
    await clients["app"].chat("parcel of app", caller="app:1", tenant="acme", trace_id="shared-id")
    secret = await clients["app"].chat("invoice of app", caller="app:2", trace_id="shared-too")
    for name, expected in {
        "web": ["parcel of web"],
        "app": ["parcel of app", "invoice of app"],
        "acme-reader": ["parcel of app"],
        "reader": ["parcel of web", "parcel of app", "invoice of app"],
    }.items():
        client = clients[name]
        assert [turn.query for turn in (await client.traces()).turns] == expected[::-1]
        trace = await client.trace("shared-id")
        assert [turn.query for turn in trace.turns] == [
            text for text in expected if "parcel" in text
        ]
        assert {event["turn_id"] for event in trace.events} == {
            turn.turn_id for turn in trace.turns
        }
        assert sum(each.calls for each in (await client.stats()).agents) == len(expected)
    assert (await clients["web"].trace("sha")).turns[0].turn_id == own.turn_id
    assert (await clients["web"].traces(caller="app:1")).turns == []
    assert (await clients["acme-reader"].traces(tenant="")).turns == []
    for name in (secret.trace_id, secret.turn_id):
        with pytest.raises(ApiError) as caught:
            await clients["web"].trace(name)
        assert caught.value.status == 404


async def test_pages_cover_every_turn_once(server):
    sent = await asyncio.gather(*(server.gateway.handle(Message("parcel")) for _ in range(260)))
    seen, before = [], None
    while True:
        page = await server.clients["reader"].traces(limit=100, before=before)
        seen += [turn.turn_id for turn in page.turns]
        if not (before := page.next):
            break
    assert sorted(seen) == sorted(turn.turn_id for turn in sent)
    assert (await server.clients["reader"].stats()).turns == 260


async def test_a_hop_hangs_under_its_turn_by_store_and_by_url(server, agents, reach, monkeypatch):
    async def calls_back(body):
        async with AsyncClient(server.url, api_key=body["token"]) as back:
            return {"reply_text": (await back.chat("help", capability="finance.refund")).answer}

    agents.answers["orders"] = calls_back
    await server.gateway.handle(Message("parcel", reply_to={"webhook": "the-channels-secret"}))
    monkeypatch.setenv("REACH_API_KEY", "key-of-reader")
    for options in ([], ["--format=json"]):
        stored, remote = [
            await asyncio.to_thread(reach, "trace", "--last", *source, *options)
            for source in (["-c", server.root], ["--url", server.url])
        ]
        assert stored.out == remote.out and "finance: help" in stored.out
        assert "the-channels-secret" not in stored.out and "reach-turn." not in stored.out
    assert stored.json["turns"][1]["parent_turn_id"] == stored.json["turns"][0]["turn_id"]


@given(st.lists(st.integers(0, 10_000), min_size=1))
def test_a_percentile_is_the_least_value_that_covers_its_share(values):
    for percent, found in zip((50, 95, 99), percentiles(values), strict=True):
        assert sum(value <= found for value in values) * 100 >= percent * len(values)
        assert sum(value < found for value in values) * 100 < percent * len(values)
