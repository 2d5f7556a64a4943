"""Keeps sends a third below each platform's limits."""

from typing import Any

from reach_cli.channels.channel import Address, Channel
from reach_cli.core.rate import Rate


def two_thirds(rate: Rate | None) -> Rate | None:
    if rate is None:
        return None
    if rate.count < 3:
        return Rate(rate.count, rate.seconds * 1.5)
    return Rate(rate.count * 2 // 3, rate.seconds)


class Pacer:
    def __init__(self) -> None:
        self._promised: dict[str, float] = {}
        """For each account, the latest time at which a waiting chat was told to try again."""

    async def wait_before(self, channel: Channel[Any], address: Address, lane: str) -> float:
        """0, and the send is counted, or the seconds to wait."""
        limiter, settings = channel.outbound.limiter, channel.settings
        rate = settings.chat_rate_limit or two_thirds(channel.chat_rate(address))
        if rate and (wait := await limiter.hit(f"chat {lane}", rate)):
            return wait
        rate = settings.rate_limit or two_thirds(channel.account_rate)
        if not rate or not (wait := await limiter.hit(channel.peer, rate)):
            return 0
        # Waiting chats get different times, or each free slot would wake them all.
        now = channel.outbound.clock.now()
        turn = max(now + wait, self._promised.get(channel.name, 0) + rate.seconds / rate.count)
        self._promised[channel.name] = turn
        return turn - now
