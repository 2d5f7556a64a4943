"""Limits, breakers, tokens and hints among replicas, with Redis up, away and back."""

import asyncio
import signal
import time
from contextlib import AsyncExitStack
from dataclasses import replace
from types import SimpleNamespace

import pytest
from redis import Redis

from reach_cli.core.clock import SystemClock
from reach_cli.core.errors import CallFailed, ReachError
from reach_cli.core.limits import Busy, Token
from reach_cli.core.rate import Rate
from reach_cli.resilience.divided import DividedLimiter
from reach_cli.resilience.outbound import local_outbound
from reach_cli.resilience.shared import limiter as shared_limiter
from reach_cli.resilience.shared.sharing import sharing
from tests.support.servers import eventually


@pytest.fixture
async def join(redis):
    async with AsyncExitStack() as stack:

        async def one(secret=b"s" * 32, url=None):
            clock = SystemClock()
            local = replace(local_outbound(clock), limiter=DividedLimiter(clock, lambda: 3))
            stack.push_async_callback(local.close)
            own = await stack.enter_async_context(AsyncExitStack())
            outbound, bus = await own.enter_async_context(sharing(url or redis.url, secret, local))
            return SimpleNamespace(
                limiter=outbound.limiter,
                health=outbound.health,
                tokens=outbound.tokens,
                bus=bus,
                stop=own.aclose,
            )

        yield one


@pytest.fixture
async def replicas(join):
    return [await join() for _ in range(3)]


async def let_through(replicas, key, rate="30/min", each=40):
    hits = [replica.limiter.hit(key, Rate.parse(rate)) for replica in replicas * each]
    return (await asyncio.gather(*hits)).count(0)


async def test_a_rate_is_shared_and_any_replica_may_use_all_of_it(replicas):
    assert await let_through(replicas, "a") == 30
    assert await let_through(replicas[:1], "b") == 30
    assert 55 < await replicas[1].limiter.hit("b", Rate(30, 60)) <= 60


async def test_the_window_moves(replicas):
    rate = Rate(1, 0.3)
    await replicas[0].limiter.hit("a", rate)
    await asyncio.sleep(await replicas[1].limiter.hit("a", rate) + 0.01)
    assert await replicas[2].limiter.hit("a", rate) == 0


async def test_a_pause_binds_every_replica(replicas):
    await replicas[0].limiter.pause("a", 30)
    await replicas[0].limiter.pause("a", 1)
    assert await replicas[0].limiter.hit("a", Rate(9, 1)) > 25
    assert await replicas[1].limiter.hit("a", Rate(9, 1)) > 25


async def test_clusters_on_one_redis_do_not_meet(join):
    assert await let_through([await join(b"a" * 32), await join(b"b" * 32)], "a") == 60


async def test_without_redis_each_keeps_to_its_share_and_sharing_resumes(replicas, redis):
    assert await let_through(replicas, "used") == 30
    with redis.away():
        assert await let_through(replicas, "a") == 30
        assert await let_through(replicas[:1], "b") == 10
        assert await let_through(replicas, "used") < 30
    await eventually(lambda: all(each.bus.subscribed.is_set() for each in replicas))

    async def shared_again():
        return await let_through(replicas[:1], str(time.time())) == 30

    await eventually(shared_again)


async def test_a_redis_that_hangs_delays_only_the_first_calls(replicas, redis):
    redis.process.send_signal(signal.SIGSTOP)
    assert await let_through(replicas, "a") == 30
    async with asyncio.timeout(0.5):
        assert await let_through(replicas, "b") == 30


async def test_a_replica_starts_while_redis_is_away(join, redis):
    with redis.away():
        assert await let_through([await join()], "a") == 10


async def test_a_count_too_small_to_divide_is_spread_over_time():
    limiter = DividedLimiter(SystemClock(), lambda: 3)
    assert await limiter.hit("a", Rate(1, 60)) == 0
    assert await limiter.hit("a", Rate(1, 60)) == pytest.approx(180, abs=5)


async def most_at_once(replicas, limit):
    inside = most = 0

    async def call(replica):
        nonlocal inside, most
        async with replica.limiter.slot("a", limit, 30):
            inside += 1
            most = max(most, inside)
            await asyncio.sleep(0.05)
            inside -= 1

    await asyncio.gather(*map(call, replicas * 8))
    return most


async def test_slots_are_shared_and_divided_without_redis(replicas, redis):
    assert await most_at_once(replicas, 4) == 4
    with redis.away():
        assert await most_at_once(replicas, 6) == 6


async def test_a_full_line_is_busy_and_leaving_it_costs_no_slot(replicas):
    async with replicas[0].limiter.slot("a", 1, 0):
        with pytest.raises(Busy, match="1 slots of a"):
            async with replicas[1].limiter.slot("a", 1, 0.05):
                pass
    async with replicas[1].limiter.slot("a", 1, 2):
        assert replicas[1].limiter.in_use("a") == 1


async def test_a_dead_replicas_slot_comes_free(replicas, monkeypatch):
    brief = shared_limiter._STAND.replace(str(shared_limiter._TICKET_MS), "700")
    monkeypatch.setattr(shared_limiter, "_STAND", brief)
    async with replicas[0].limiter.slot("a", 1, 0):
        await replicas[0].stop()
        replicas[0].limiter._link.is_up = False
        async with replicas[1].limiter.slot("a", 1, 10):
            assert replicas[1].limiter.in_use("a") == 1


async def test_breakers_count_everybodys_failures(replicas):
    for replica in replicas:
        replica.health.failed("a")
    await eventually(lambda: not any(each.health.is_up("a") for each in replicas))
    replicas[0].health.revived("a")
    await eventually(lambda: all(each.health.is_up("a") for each in replicas))
    replicas[1].health.succeeded("a")
    replicas[1].health.failed("a")
    assert replicas[1].health.is_up("a")


async def test_a_hint_is_heard_once_everywhere(replicas):
    heard = []
    with (
        replicas[0].bus.listen("t", lambda payload: heard.append((0, payload))),
        replicas[1].bus.listen("t", lambda payload: heard.append((1, payload))),
    ):
        replicas[0].bus.publish("t", "one")
        await eventually(lambda: len(heard) == 2)
        replicas[2].bus.publish("t", "two")
        await eventually(lambda: len(heard) >= 4)
    assert sorted(heard) == [(0, "one"), (0, "two"), (1, "one"), (1, "two")]


async def test_a_token_is_fetched_once_for_all_and_is_sealed_in_redis(replicas, redis):
    fetched = []

    async def fetch():
        fetched.append(f"secret-{len(fetched)}")
        await asyncio.sleep(0.05)
        return Token(fetched[-1], 7200)

    async def everybodys():
        return set(await asyncio.gather(*(each.tokens.get("k", fetch) for each in replicas * 5)))

    assert await everybodys() == {"secret-0"}
    await replicas[0].tokens.invalidate("k", "secret-0")
    assert await replicas[0].tokens.get("k", fetch) == "secret-1"
    for replica in replicas[1:]:
        await replica.tokens.invalidate("k", "secret-0")
    assert await everybodys() == {"secret-1"}
    with Redis.from_url(redis.url) as client:
        [key] = client.keys("*:token:*")
        assert b"secret" not in client.get(key)
    with redis.away():
        assert await replicas[0].tokens.get("other", fetch) == "secret-2"


async def test_a_failed_fetch_lets_the_next_replica_try(replicas):
    async def refused():
        raise CallFailed("no")

    async def granted():
        return Token("yes", 60)

    with pytest.raises(CallFailed):
        await replicas[0].tokens.get("k", refused)
    assert await asyncio.wait_for(replicas[1].tokens.get("k", granted), 5) == "yes"


async def test_a_wrong_url_is_explained(join):
    with pytest.raises(ReachError, match="is not a Redis URL"):
        await join(url="localhost:6379")
