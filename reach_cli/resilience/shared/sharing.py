"""Puts Redis behind a process's outbound calls and its hints."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import replace

from reach_cli.core.bus import Bus
from reach_cli.core.tasks import Tasks
from reach_cli.resilience.outbound import Outbound
from reach_cli.resilience.shared.bus import SharedBus
from reach_cli.resilience.shared.health import SharedHealth
from reach_cli.resilience.shared.limiter import RENEW_SECONDS, SharedLimiter
from reach_cli.resilience.shared.link import ANSWER_SECONDS, Link
from reach_cli.resilience.shared.tokens import SharedTokens

_RETRY_SECONDS = 0.5


@asynccontextmanager
async def sharing(
    url: str, secret: bytes, outbound: Outbound
) -> AsyncIterator[tuple[Outbound, Bus]]:
    """Redis need not be there yet. `secret` is 32 bytes that the replicas have in common."""
    link, tasks = Link(url, secret), Tasks()
    bus = SharedBus(link)
    limiter = SharedLimiter(link, bus, outbound.clock, fallback=outbound.limiter)
    health = SharedHealth(outbound.clock, bus)
    tokens = SharedTokens(outbound.clock, link, secret)
    try:
        await link.check()
        tasks.every(_RETRY_SECONDS, "check_redis", link.check)
        tasks.every(_RETRY_SECONDS, "relay_hints", bus.relay)
        tasks.every(RENEW_SECONDS, "renew_slots", limiter.renew_tickets)
        with suppress(TimeoutError):
            await asyncio.wait_for(bus.subscribed.wait(), ANSWER_SECONDS * link.is_up)
        with health.listening:
            yield replace(outbound, limiter=limiter, health=health, tokens=tokens), bus
    finally:
        await tasks.cancel()
        await link.close()


async def announce(url: str, secret: bytes, topic: str) -> None:
    """One hint from a process that is no replica."""
    link = Link(url, secret)
    SharedBus(link).publish(topic)
    await link.close()
