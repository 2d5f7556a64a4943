import asyncio
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from reach_cli.core.errors import CallFailed
from reach_cli.core.limits import Busy, Token
from reach_cli.core.rate import Rate
from reach_cli.resilience.limiter import LocalLimiter
from reach_cli.resilience.retry import retrying


class StillClock:
    time = 0.0

    def __init__(self):
        self.slept = []

    def now(self):
        return self.time

    async def sleep(self, seconds):
        self.slept.append(seconds)


@given(st.lists(st.integers(0, 6), max_size=60))
def test_no_window_holds_more_than_the_rate_and_no_hit_is_refused_needlessly(gaps):
    async def play():
        clock, passed = StillClock(), []
        limiter = LocalLimiter(clock)
        for gap in gaps:
            clock.time += gap
            recent = [at for at in passed if at > clock.time - 10]
            wait = await limiter.hit("key", Rate(3, 10))
            assert wait == (recent[0] + 10 - clock.time if len(recent) == 3 else 0)
            passed += [] if wait else [clock.time]

    asyncio.run(play())


async def test_a_paused_key_waits_and_others_do_not(outbound):
    limiter, rate = outbound.limiter, Rate(5, 1)
    await limiter.pause("a", 30)
    await limiter.pause("a", 1)
    assert (await limiter.hit("a", rate), await limiter.hit("b", rate)) == (
        pytest.approx(30, 0.1),
        0,
    )
    outbound.clock.advance(30)
    assert await limiter.hit("a", rate) == 0


async def test_slots_go_in_order_of_arrival(outbound):
    order = []

    async def work(number):
        async with outbound.limiter.slot("key", 1, 5):
            order.append(number)
            await asyncio.sleep(0)

    await asyncio.gather(*map(work, range(20)))
    assert order == list(range(20))


async def test_no_slot_is_lost_or_doubled_by_timeouts_and_cancellations(outbound):
    limiter, chance, inside = outbound.limiter, random.Random(1), []

    async def work():
        async with limiter.slot("key", 3, chance.choice([0, 0.001, 5])):
            inside.append(limiter.in_use("key"))
            await asyncio.sleep(chance.choice([0, 0.001]))

    tasks = [asyncio.create_task(work()) for _ in range(300)]
    for task in chance.sample(tasks, 100):
        await asyncio.sleep(0)
        task.cancel()
    ends = {type(end) for end in await asyncio.gather(*tasks, return_exceptions=True)}
    assert ends == {type(None), Busy, asyncio.CancelledError}
    assert (max(inside), limiter.in_use("key")) == (3, 0)


async def test_three_failures_in_a_row_leave_one_trial_at_a_time(outbound):
    health = outbound.health
    for step in (health.failed, health.failed, health.succeeded, health.failed, health.failed):
        step("key")
    assert health.is_up("key")
    health.failed("key")
    assert health.admit("key") > 0
    outbound.clock.advance(11)
    assert [health.admit("key") == 0 for _ in range(2)] == [True, False]
    health.revived("key")
    assert health.is_up("key")
    health.failed("key")
    assert not health.is_up("key")


async def attempts_until_raised(errors, **options):
    clock, made = StillClock(), []

    async def call(attempt):
        made.append(attempt)
        raise errors[attempt - 1]

    with pytest.raises(CallFailed) as caught:
        await retrying(call, clock=clock, retries=len(errors) - 1, **options)
    return caught.value, made, clock.slept


async def test_waits_double_and_honour_retry_after():
    errors = [CallFailed("", maybe_sent=False, passing=True, retry_after=r) for r in (0, 0, 7, 0)]
    _, made, slept = await attempts_until_raised(errors, idempotent=False, first_wait=1)
    assert made == [1, 2, 3, 4]
    assert 0.5 <= slept[0] <= 1 <= slept[1] <= 2 and 7 <= slept[2] <= 11


async def test_a_long_retry_after_is_passed_on_rather_than_waited_for():
    errors = [CallFailed("", maybe_sent=False, passing=True, retry_after=600)] * 2
    error, made, _ = await attempts_until_raised(errors, idempotent=True)
    assert (made, error.retry_after) == ([1], 600)


async def test_doubt_about_an_early_attempt_is_not_forgotten():
    errors = [CallFailed("", passing=True), CallFailed("", maybe_sent=False, passing=True)]
    error, made, _ = await attempts_until_raised(errors, idempotent=True)
    assert (made, error.maybe_sent) == ([1, 2], True)


class Issuer:
    issued, broken = 0, False

    async def fetch(self):
        await asyncio.sleep(0.01)
        if self.broken:
            raise CallFailed("no token", passing=True)
        self.issued += 1
        return Token(f"token{self.issued}", 7200)


async def test_a_token_is_fetched_once_for_all_even_if_the_first_waiter_leaves(outbound):
    issuer = Issuer()
    first, *rest = [asyncio.create_task(outbound.tokens.get("k", issuer.fetch)) for _ in range(9)]
    await asyncio.sleep(0)
    first.cancel()
    assert set(await asyncio.gather(*rest)) == {"token1"}
    await outbound.tokens.invalidate("k", "token1")
    assert await outbound.tokens.get("k", issuer.fetch) == "token2"
    await outbound.tokens.invalidate("k", "token1")
    assert await outbound.tokens.get("k", issuer.fetch) == "token2"


async def test_a_token_is_renewed_early_and_serves_on_while_renewing_fails(outbound):
    issuer, tokens = Issuer(), outbound.tokens
    await tokens.get("k", issuer.fetch)
    outbound.clock.advance(7000)
    assert await tokens.get("k", issuer.fetch) == "token2"
    issuer.broken = True
    outbound.clock.advance(7000)
    assert await tokens.get("k", issuer.fetch) == "token2"
    outbound.clock.advance(300)
    with pytest.raises(CallFailed) as caught:
        await tokens.get("k", issuer.fetch)
    assert (caught.value.maybe_sent, caught.value.passing) == (False, True)
