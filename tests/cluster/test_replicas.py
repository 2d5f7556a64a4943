"""Servers on one Postgres and one Redis, as their clients see them."""

import asyncio
import json
import os
import re
import signal
import subprocess
import sys
from itertools import pairwise

import httpx
import pytest
from websockets.asyncio.client import connect

from tests.cluster.conftest import ADMIN
from tests.support.servers import eventually, server_process


@pytest.fixture
def cluster(postgres_url, redis):
    return {"url": postgres_url, "redis_url": redis.url}


async def test_a_session_runs_in_order_and_remembers_across_replicas(
    shop, cluster, replica, agents
):
    root, inside = shop(state=cluster), []

    async def slowly(body):
        inside.append(body)
        await asyncio.sleep(0.01)
        at_once = len(inside)
        inside.pop()
        return {"reply_text": str(at_once)}

    agents.answers["orders"] = slowly
    servers = [await replica(root) for _ in range(3)]
    answers = await asyncio.gather(
        *(server.chat(f"order {n}", session_id="s") for n, server in enumerate(servers * 4))
    )
    assert [answer.json()["answer"] for answer in answers] == ["1"] * 12
    for earlier, later in pairwise(agents.calls):
        assert later["history"][-2]["content"] == earlier["message"]


async def test_one_idempotency_key_makes_one_call_whoever_gets_it(shop, cluster, replica, agents):
    root, key = shop(state=cluster), {"idempotency-key": "k"}
    servers = [await replica(root) for _ in range(3)]
    racing = await asyncio.gather(*(server.chat("order", key) for server in servers * 3))
    assert {answer.status_code for answer in racing} <= {200, 409}
    later = {(await server.chat("order", key)).json()["turn_id"] for server in servers}
    assert len(later) == len(agents.calls) == 1


async def test_an_agents_rate_limit_is_the_clusters(shop, cluster, replica):
    root = shop({"access_policy": {"rate_limit": "5/min"}}, state=cluster)
    servers = [await replica(root) for _ in range(2)]
    codes = [(await server.chat("order")).status_code for server in servers * 5]
    assert codes == [200] * 5 + [429] * 5


async def test_nothing_is_acknowledged_while_postgres_is_away(
    shop, cluster, replica, postgres, agents
):
    server = await replica(shop(state=cluster))
    with postgres.away():
        assert (await server.get("/readyz")).status_code == 503
        assert (await server.get("/healthz")).status_code == 200
        for fields in ({}, {"background": True}):
            refused = await server.chat("order", **fields)
            assert (refused.status_code, refused.headers["retry-after"]) == (503, "1")
        assert "reach_store_up 0" in (await server.get("/metrics")).text
    assert not agents.calls
    assert (await server.get("/readyz")).status_code == 200
    assert (await server.chat("order")).json()["status"] == "completed"


async def test_an_answer_that_comes_during_an_outage_is_given_once_it_is_stored(
    shop, cluster, replica, postgres, agents
):
    server, go_on = await replica(shop(state=cluster)), asyncio.Event()

    async def when_told(body):
        await go_on.wait()
        return {"reply_text": "late"}

    agents.answers["orders"] = when_told
    asking = asyncio.create_task(server.chat("order"))
    await eventually(lambda: agents.calls)
    with postgres.away():
        go_on.set()
        await asyncio.sleep(0.2)
        assert not asking.done()
    turn_id = (await asking).json()["turn_id"]
    assert (await server.get(f"/v1/turns/{turn_id}")).json()["answer"] == "late"


async def test_a_nul_is_only_text(shop, state, replica, agents):
    server = await replica(shop(state=state))
    agents.answers["finance"] = {"reply_text": "ok", "profile": {"a\0": 1}}
    await server.chat("refund \0", user_id="u", session_id="s")
    assert (await server.chat("order \0", user_id="u", session_id="s")).is_success
    assert agents.calls[1]["profile"] == {"a\0": 1}
    assert agents.calls[1]["history"][0]["content"] == "refund \0"


@pytest.mark.parametrize("has_redis", [True, False])
async def test_a_websocket_on_one_replica_hears_a_result_from_another(
    shop, cluster, replica, redis, has_redis
):
    root = shop(state=cluster)
    one, other = await replica(root), await replica(root)
    if not has_redis:
        redis.stop()
    ticket = (await one.post("/v1/ws/tickets", json={"session_id": "s"})).json()
    async with connect(other.url.replace("http", "ws") + ticket["url"], proxy=None) as socket:
        await one.chat("order", session_id="s", background=True)
        heard = json.loads(await asyncio.wait_for(socket.recv(), 20))
    assert heard["payload"]["answer"] == "orders: order"


def workers_of(process):
    return re.findall(r"READY.* pid=(\d+)", process.log)


async def test_workers_share_a_port_a_limit_and_their_metrics(shop, agents):
    root = shop({"access_policy": {"rate_limit": "10/min"}})
    with server_process(root, "--workers", 2) as process:
        headers = {"authorization": f"Bearer {ADMIN}", "connection": "close"}
        async with httpx.AsyncClient(base_url=process.url, headers=headers, timeout=60) as client:

            async def counted_as(line):
                texts = [(await client.get("/metrics")).text for _ in range(12)]
                return all(line in text for text in texts)

            await eventually(lambda: len(workers_of(process)) == 2, 60)
            await eventually(lambda: counted_as("reach_replicas 2"))
            for _ in range(50):
                await client.post("/v1/agent/chat", json={"message": "order"})
            assert len(agents.calls) == 10

            os.kill(int(workers_of(process)[0]), signal.SIGKILL)
            assert await counted_as('reach_turns_total{channel="api",status="completed"} 10.0')
            await eventually(lambda: len(workers_of(process)) == 3, 60)
    assert process.popen.returncode == 0
    assert process.log.count("stopped") == 2


def test_workers_that_cannot_start_end_the_command(shop):
    root = shop(state={"redis_url": "nonsense"})
    command = [sys.executable, "-m", "reach_cli", "serve", "-c", root, "--port=0", "--workers=2"]
    ran = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert ran.returncode == 2
    assert "is not a Redis URL" in ran.stderr
    assert "Traceback" not in ran.stderr
