"""How things stand at this moment: queues, breakers and the servers that reach leans on."""

import asyncio
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from prometheus_client.core import GaugeMetricFamily, InfoMetricFamily, Metric
from prometheus_client.registry import Collector

from reach_cli.core.errors import StoreUnavailable
from reach_cli.gateway.gateway import Gateway
from reach_cli.store.records import deliveries

_STORE_SECONDS = 2
_QUEUES = {
    "running_turns": "turns WHERE finished_at IS NULL AND background = 0",
    "background_turns": "turns WHERE finished_at IS NULL AND background = 1",
    "approvals": "actions WHERE status = 'awaiting_approval'",
    "pending_actions": "actions WHERE status = 'pending'",
    "unknown_actions": "actions WHERE status = 'unknown'",
    "outbox": f"deliveries WHERE {deliveries.OPEN}",
    "undelivered": "deliveries WHERE status IN ('undelivered', 'in_doubt')",
    "inbox": "cases WHERE status = 'open'",
    "workflow_runs": "runs WHERE status = 'running'",
}
_DEPTHS = "SELECT " + ", ".join(f"(SELECT COUNT(*) FROM {rows})" for rows in _QUEUES.values())


@dataclass(frozen=True)
class Vitals(Collector):
    registry_version: str
    replicas: int
    queues: dict[str, int]
    """Of the whole cluster; empty while the store is away."""
    endpoints: list[tuple[str, str, bool]]
    """Each one's agent, its address or model, and whether it is up."""
    tools: dict[str, bool]
    redis: bool | None

    @classmethod
    async def of(cls, gateway: Gateway) -> "Vitals":
        services, registry, queues = gateway.services, gateway.registry, {}
        with suppress(StoreUnavailable, TimeoutError):
            async with asyncio.timeout(_STORE_SECONDS):
                [row] = await services.store.read(_DEPTHS)
            queues = {name: row[position] for position, name in enumerate(_QUEUES)}
        return cls(
            registry.version,
            services.lease.processes,
            queues,
            [
                (it["agent"], " ".join(filter(None, (it["endpoint"], it["model"]))), it["up"])
                for it in services.dispatcher.health(registry)
            ],
            {name: services.outbound.health.is_up(f"tool:{name}") for name in registry.tools},
            getattr(services.bus, "reaches_redis", None),
        )

    def collect(self) -> Iterator[Metric]:
        version = {"version": self.registry_version}
        yield InfoMetricFamily("reach_registry", "The registry being served.", version)
        yield GaugeMetricFamily("reach_replicas", "Processes on this store.", self.replicas)
        yield GaugeMetricFamily("reach_store_up", "Whether the store answers.", bool(self.queues))
        if self.redis is not None:
            yield GaugeMetricFamily("reach_redis_up", "Whether Redis answers.", self.redis)
        queues = {(name,): depth for name, depth in self.queues.items()}
        yield _gauge("queue_depth", "Unfinished work in the whole cluster.", queues, "queue")
        endpoints = {(agent, address): up for agent, address, up in self.endpoints}
        yield _gauge("endpoint_up", "0 while its breaker is open.", endpoints, "agent", "endpoint")
        tools = {(name,): up for name, up in self.tools.items()}
        yield _gauge("tool_up", "0 while its breaker is open.", tools, "tool")


def _gauge(name: str, text: str, series: Mapping[Any, float], *labels: str) -> Metric:
    family = GaugeMetricFamily(f"reach_{name}", text, labels=labels)
    for values, value in series.items():
        family.add_metric(values, value)
    return family
