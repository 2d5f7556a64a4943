"""The agents, their health, and their traffic over time."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from typing import Annotated

from pydantic import Field

from reach_cli.core.turn import Status
from reach_cli.server.endpoint import Call, endpoint
from reach_cli.server.requests import Body
from reach_cli.store.traffic import tally

Seconds = Annotated[float, Field(ge=0, le=1e11)]


@dataclass(frozen=True, slots=True)
class AgentSummary:
    name: str
    description: str
    capabilities: list[str]
    endpoints: int
    endpoints_up: int


@dataclass(frozen=True, slots=True)
class AgentList:
    agents: list[AgentSummary]


class TrafficQuery(Body):
    since: Seconds | None = Field(None, description="Since the epoch. Absent: it ends now.")
    step: Seconds = Field(3600, ge=1, description="The length of a period.")
    periods: int = Field(24, ge=1, le=200)


@dataclass(frozen=True, slots=True)
class AgentTraffic:
    agent: str | None
    """A refused turn counts for the agent that came nearest; null if none did."""
    periods: list[dict[str, int]]
    """Turns by status."""
    mean_ms: float | None
    """Over the completed turns."""


@dataclass(frozen=True, slots=True)
class Traffic:
    since: float
    step: float
    periods: int
    agents: list[AgentTraffic]


@endpoint("GET", "/v1/agents", role="reader", answer=AgentList)
async def list_agents(call: Call) -> AgentList:
    """Every agent, with how many of its endpoints are up."""
    registry = call.gateway.registry
    health = call.gateway.services.dispatcher.health(registry)
    every = Counter(each["agent"] for each in health)
    up = Counter(each["agent"] for each in health if each["up"])
    return AgentList(
        [
            AgentSummary(
                name, agent.description, [c.id for c in agent.capabilities], every[name], up[name]
            )
            for name, agent in registry.agents.items()
        ]
    )


@endpoint("GET", "/v1/traffic", role="reader", answer=Traffic)
async def traffic(call: Call, query: TrafficQuery) -> Traffic:
    """Turns by agent, period and status."""
    services, step, count = call.gateway.services, query.step, query.periods
    since = services.clock.now() - step * count if query.since is None else query.since
    turns: dict[str | None, list[dict[str, int]]] = defaultdict(lambda: [{} for _ in range(count)])
    seconds: dict[str | None, float] = defaultdict(float)
    # A query for each period: the databases round a division differently.
    for period in range(count):
        start, end = since + period * step, since + (period + 1) * step
        for each in await tally(services.store, start, end, call.principal.tenant):
            turns[each.agent][period][each.status.value] = each.turns
            seconds[each.agent] += each.seconds if each.status is Status.COMPLETED else 0

    def of(agent: str | None) -> AgentTraffic:
        completed = sum(period.get(Status.COMPLETED, 0) for period in turns[agent])
        mean_ms = round(seconds[agent] * 1000 / completed, 1) if completed else None
        return AgentTraffic(agent, turns[agent], mean_ms)

    return Traffic(since, step, count, [of(agent) for agent in turns])


ENDPOINTS = (list_agents, traffic)
