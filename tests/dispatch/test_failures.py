import asyncio
from functools import partial

import pytest

from reach_cli.core.errors import CallFailed, CallTimedOut, RateLimited
from reach_cli.core.limits import Busy
from tests.support.dispatching import agent
from tests.support.ruled_shop import shop_files
from tests.support.scripted_server import hang, hang_up, respond
from tests.support.servers import eventually, served

OK = {"reply_text": "ok"}


@pytest.mark.parametrize("step", [500, 503, hang, hang_up])
async def test_a_call_that_may_have_arrived_is_neither_repeated_nor_covered(desk, scripted, step):
    server, spare = await scripted(step, OK), await scripted(OK)
    shop = desk(
        agent("shop", server.url, {"timeout_ms": 700 if step is hang else 5000}, backup="spare"),
        agent("spare", spare.url),
    )
    error = await shop.fails(CallTimedOut if step is hang else CallFailed)
    assert (error.maybe_sent, len(server.heard), spare.heard) == (True, 1, [])


async def test_an_idempotent_call_is_repeated_under_one_key_and_then_covered(desk, scripted):
    server, spare = await scripted(500), await scripted(OK)
    shop = desk(
        agent("shop", server.url, {"idempotent": True}, backup="spare"), agent("spare", spare.url)
    )
    await shop.ask()
    assert len({heard.headers["Idempotency-Key"] for heard in server.heard}) == 1
    assert [(c["agent"], c["attempt"], c["outcome"]) for c in shop.recorded("agent_call")] == [
        ("shop", 1, "error"),
        ("shop", 2, "error"),
        ("shop", 3, "error"),
        ("spare", 1, "ok"),
    ]


async def test_doubt_survives_a_backup_that_was_never_reached(desk, scripted, closed_url):
    way = {"idempotent": True, "retries": 0}
    shop = desk(
        agent("shop", (await scripted(500)).url, way, backup="spare"), agent("spare", closed_url)
    )
    assert (await shop.fails(CallFailed)).maybe_sent


async def test_retry_after_is_waited_for(desk, scripted):
    shop = desk(agent(url=(await scripted(respond(503, Retry_After="4"), OK)).url))
    before = shop.clock.now()
    assert (await shop.ask()).reply_text == "ok"
    assert shop.clock.now() - before >= 4


async def test_an_error_says_what_where_and_what_is_left(desk, closed_url):
    shop = desk(agent(url=closed_url.replace("//", "//me:hunter2@") + "/?key=hunter2"))
    error = await shop.fails(CallFailed)
    assert error.message == 'could not connect to agent "shop": connection refused (3 attempts)'
    assert (error.maybe_sent, error.place.path) == (False, "agents/shop.yaml")
    assert "hunter2" not in str(shop.turn.events) + str(shop.dispatcher.health(shop.registry))


@pytest.mark.parametrize("cure", ["probe", "heartbeat", "trial"])
async def test_a_backup_covers_until_the_endpoint_is_back(desk, scripted, cure):
    server, spare = await scripted(500, 500, 500, OK), await scripted(OK)
    shop = desk(agent("shop", server.url, backup="spare"), agent("spare", spare.url))
    for _ in range(3):
        await shop.fails(CallFailed)
    server.probe_status = 502
    await shop.dispatcher.probe(shop.registry)
    await shop.ask()
    assert (shop.answered, len(server.heard), spare.probes) == ("spare", 3, [])
    assert [each["up"] for each in shop.dispatcher.health(shop.registry)] == [False, True]

    server.probe_status = 405
    if cure == "probe":
        await shop.dispatcher.probe(shop.registry)
    elif cure == "heartbeat":
        shop.dispatcher.heartbeat(shop.registry.agents["shop"])
    else:
        shop.clock.advance(11)
    await shop.ask()
    assert shop.answered == "shop"


async def test_a_probe_does_not_bring_back_an_agent_that_answered_them_all_along(desk, scripted):
    server, spare = await scripted(500), await scripted(OK)
    shop = desk(agent("shop", server.url, backup="spare"), agent("spare", spare.url))
    server.probe_status = 405
    for _ in range(3):
        await shop.fails(CallFailed)
    await shop.dispatcher.probe(shop.registry)
    await shop.ask()
    assert (shop.answered, len(server.heard)) == ("spare", 3)


async def test_a_health_path_must_answer_2xx(desk, scripted):
    server = await scripted(500)
    shop = desk(
        agent("shop", f"{server.url}/chat", {"idempotent": True, "health_path": "/healthz"})
    )
    await shop.fails(CallFailed)
    for server.probe_status in (404, 200):
        assert (await shop.fails(CallFailed)).retry_after > 0
        await shop.dispatcher.probe(shop.registry)
    assert [probe.path for probe in server.probes] == ["/healthz"] * 2
    assert shop.dispatcher.health(shop.registry)[0]["up"]


@pytest.mark.parametrize("status", [400, 429])
async def test_refusals_do_not_take_an_endpoint_out(desk, scripted, status):
    shop = desk(agent(url=(await scripted(status)).url))
    for _ in range(4):
        await shop.fails(CallFailed)
    assert shop.dispatcher.health(shop.registry)[0]["up"]


async def test_backups_may_form_a_ring_and_keep_their_access_policy(desk, scripted, closed_url):
    private = await scripted(OK)
    shop = desk(
        agent("a", closed_url, backup="b"),
        agent("b", closed_url, backup="a"),
        agent("c", closed_url, backup="private"),
        agent("private", private.url, access_policy={"allowed_callers": ["staff"]}),
    )
    await shop.fails(CallFailed)
    assert len(shop.recorded("agent_call")) == 6
    await shop.fails(CallFailed, to="c")
    assert private.heard == []
    await shop.ask(to="c", caller="staff")
    assert shop.answered == "private"


async def test_the_next_endpoint_then_the_next_transport_is_tried(desk, scripted, closed_url):
    ways = [
        {"endpoints": [closed_url, f"{closed_url}/b"], "retries": 1},
        {"endpoint": (await scripted(OK)).url},
    ]
    shop = desk(agent(channels=ways))
    await shop.ask()
    assert len({call["endpoint"] for call in shop.recorded("agent_call")}) == 3


async def test_a_full_agent_queues_for_a_while_and_then_refuses(desk, scripted):
    release = asyncio.Event()

    async def held(request):
        await release.wait()
        return await respond(200, OK)(request)

    server = await scripted(held)
    shop = desk(agent(url=server.url, max_concurrency=2, queue_timeout="700ms"))
    running = [asyncio.create_task(shop.ask()) for _ in range(2)]
    await asyncio.sleep(0)
    assert (await shop.fails(Busy)).retry_after >= 1
    assert len(server.heard) == 2
    running.append(asyncio.create_task(shop.ask()))
    release.set()
    assert len(await asyncio.gather(*running)) == 3


async def test_rate_limits_for_each_caller_and_over_all(desk, scripted):
    server = await scripted(OK)
    shop = desk(
        agent(url=server.url, access_policy={"rate_limit": "3/min", "caller_rate_limit": "2/min"})
    )
    for caller in "aab":
        await shop.ask(caller=caller)
    assert 'caller "a"' in (await shop.fails(RateLimited, caller="a")).message
    assert 50 < (await shop.fails(RateLimited, caller="c")).retry_after <= 60
    assert len(server.heard) == 3
    shop.clock.advance(60)
    await shop.ask(caller="a")


async def test_a_server_probes_by_itself_and_returns_to_the_agent(project, agents, scripted):
    flaky = await scripted(500, 500, 500, OK)
    flaky.probe_status = 503
    orders = {"channels": [{"endpoint": flaky.url}], "backup": "finance"}
    async with served(project(shop_files(agents, orders=orders))) as server:
        assert [(await server.chat("parcel")).status_code for _ in range(3)] == [502] * 3
        assert (await server.chat("parcel")).json()["matched_agent"] == "finance"
        await eventually(lambda: flaky.probes)
        flaky.probe_status = 405
        health = partial(server.gateway.services.dispatcher.health, server.gateway.registry)
        await eventually(lambda: all(endpoint["up"] for endpoint in health()))
        assert (await server.chat("parcel")).json()["matched_agent"] == "orders"
