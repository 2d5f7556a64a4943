"""What every call out of the process shares."""

from dataclasses import dataclass

from reach_cli.core.clock import Clock
from reach_cli.core.limits import Health, Limiter, Tokens
from reach_cli.resilience.health import LocalHealth
from reach_cli.resilience.http import Http
from reach_cli.resilience.limiter import LocalLimiter
from reach_cli.resilience.tokens import LocalTokens


@dataclass(frozen=True, slots=True)
class Outbound:
    http: Http
    limiter: Limiter
    health: Health
    tokens: Tokens
    clock: Clock

    async def close(self) -> None:
        await self.http.close()


def local_outbound(clock: Clock) -> Outbound:
    return Outbound(Http(), LocalLimiter(clock), LocalHealth(clock), LocalTokens(clock), clock)
