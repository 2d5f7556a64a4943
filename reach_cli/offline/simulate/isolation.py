"""What a simulation has in place of the outside world."""

from dataclasses import replace
from typing import NoReturn

from reach_cli.core.clock import Clock
from reach_cli.core.errors import CallFailed
from reach_cli.core.rate import Rate
from reach_cli.resilience.http import Http
from reach_cli.resilience.limiter import LocalLimiter
from reach_cli.resilience.outbound import Outbound, local_outbound


class _NoNetwork(Http):
    def _open(self) -> NoReturn:
        raise CallFailed("a simulation calls nothing real", maybe_sent=False, help="add --live")


class _NoRates(LocalLimiter):
    async def hit(self, key: str, rate: Rate) -> float:
        return 0


def simulated_outbound(clock: Clock, *, live: bool, rates: bool) -> Outbound:
    outbound = local_outbound(clock)
    if live:
        return outbound
    limiter = outbound.limiter if rates else _NoRates(clock)
    return replace(outbound, http=_NoNetwork(), limiter=limiter)
