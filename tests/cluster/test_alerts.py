"""Alerts, as they arrive at a channel."""

import asyncio

import pytest
from aiohttp import web

from reach_cli.server.observing import observing
from tests.support.scripted_server import respond
from tests.support.servers import eventually

SECRET = "whsec_" + "c2VjcmV0" * 4


@pytest.fixture
async def operators(scripted, monkeypatch):
    monkeypatch.setattr(observing, "WATCH_SECONDS", 0.1)
    chat = await scripted(respond())
    chat.settings = {
        "channels": {"ops": {"type": "webhook", "secret": SECRET, "url": chat.url}},
        "observability": {"alerts": {"channel": "ops", "to": "on-call"}},
    }
    chat.told = lambda words: [h for h in chat.heard if words in h.json["data"]["plain_text"]]
    return chat


async def test_a_failing_agent_is_reported_once_for_the_cluster(
    shop, redis, operators, replica, agents
):
    way = {"transport": {"retries": 0, "health_path": "/never-well"}}
    root = shop(way, state={"redis_url": redis.url}, **operators.settings)
    servers = [await replica(root) for _ in range(2)]
    agents.answers["orders"] = lambda body: web.Response(status=500)
    for _ in range(3):
        await servers[0].chat("order")
    [told] = await eventually(lambda: operators.told('Agent "orders" is out of service'))
    assert told.json["data"]["user_id"] == "on-call"
    await asyncio.sleep(0.5)
    assert len(operators.heard) == 1


async def test_a_run_of_failed_turns_is_reported(shop, operators, replica, agents, monkeypatch):
    monkeypatch.setattr(observing, "WATCH_SECONDS", 1)
    server = await replica(shop(**operators.settings))
    agents.answers["orders"] = lambda body: web.Response(status=400)
    await asyncio.gather(*(server.chat("order") for _ in range(30)))
    await eventually(lambda: operators.told("turns failed"))


async def test_outages_of_redis_and_postgres_are_reported(
    shop, postgres, postgres_url, redis, operators, replica
):
    await replica(shop(state={"url": postgres_url, "redis_url": redis.url}, **operators.settings))
    redis.stop()
    await eventually(lambda: operators.told("Redis is away"))
    with postgres.away():
        await asyncio.sleep(0.3)
    await eventually(lambda: operators.told("The store was away"))


async def test_refused_webhooks_are_counted(shop, operators, replica):
    server = await replica(shop(**operators.settings))
    assert (await server.post("/webhook/ops", json={})).status_code in (401, 403)
    metrics = (await server.get("/metrics")).text
    assert 'reach_verification_failures_total{channel="ops"} 1.0' in metrics
