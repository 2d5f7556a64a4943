"""An agent's endpoints: which one a session gets, and which are well."""

import asyncio
import hashlib
import math
from urllib.parse import urljoin
from weakref import WeakKeyDictionary

from reach_cli.config.agent import Agent
from reach_cli.config.registry import Registry
from reach_cli.config.transport import Transport
from reach_cli.core.errors import CallFailed
from reach_cli.resilience.outbound import Outbound
from reach_cli.resilience.response import BadStatus
from reach_cli.transports.target import Target, endpoints_of, health_key

PROBE_SECONDS = 2
_UNDECLARED = Transport()

Group = list[Target]
"""The endpoints of one transport."""


def in_session_order(group: Group, session: str) -> Group:
    """Rendezvous hashing: raising a canary's weight moves sessions to it and nowhere else."""

    def rank(target: Target) -> float:
        digest = hashlib.blake2b(f"{session} {target.key}".encode(), digest_size=6).digest()
        return -math.log((int.from_bytes(digest) + 0.5) / 2**48) / target.endpoint.weight

    return sorted(group, key=rank)


async def probe(outbound: Outbound, target: Target) -> None:
    """Raises CallFailed unless the endpoint looks well. It sends no message."""
    address, path = target.address, target.transport.health_path
    response = await outbound.http.request(
        "GET",
        urljoin(address.url, path) if path else address.url,
        peer=target.peer,
        timeout=min(address.timeout, PROBE_SECONDS),
        headers=address.headers,
        check=False,
    )
    # An endpoint that takes only POST shows that it is alive by refusing a GET.
    alive = response.ok if path else response.status < 500 or response.status == 501
    if not alive:
        raise BadStatus(response)


class Endpoints:
    def __init__(self, outbound: Outbound) -> None:
        self._outbound = outbound
        self._groups: WeakKeyDictionary[Registry, dict[str, list[Group]]] = WeakKeyDictionary()
        self._seen_unreachable: set[str] = set()

    def of(self, registry: Registry, agent: Agent) -> list[Group]:
        """One group for each transport. An agent with none gets one that fails when called."""
        known = self._groups.setdefault(registry, {})
        if agent.name not in known:
            settings = registry.settings
            groups = [
                [Target(settings, agent, transport, each) for each in endpoints_of(transport)]
                for transport in agent.channels
            ]
            known[agent.name] = [group for group in groups if group] or [
                [Target(settings, agent, _UNDECLARED, *endpoints_of(_UNDECLARED))]
            ]
        return known[agent.name]

    def all(self, registry: Registry) -> list[Target]:
        agents = registry.agents.values()
        return [each for agent in agents for group in self.of(registry, agent) for each in group]

    def heartbeat(self, agent: Agent) -> None:
        for transport in agent.channels:
            for endpoint in endpoints_of(transport):
                self._outbound.health.revived(health_key(agent, transport, endpoint))

    def was_unreachable(self, target: Target) -> None:
        self._seen_unreachable.add(target.key)

    async def probe_those_out(self, registry: Registry) -> None:
        health = self._outbound.health

        async def revive(target: Target) -> None:
            try:
                await probe(self._outbound, target)
            except CallFailed:
                self.was_unreachable(target)
                return
            # That it answers a GET is no news of an agent that did so while its calls failed.
            if target.transport.health_path or target.key in self._seen_unreachable:
                self._seen_unreachable.discard(target.key)
                health.revived(target.key)

        out = [target for target in self.all(registry) if not health.is_up(target.key)]
        self._seen_unreachable &= {target.key for target in out}
        await asyncio.gather(*map(revive, out))
