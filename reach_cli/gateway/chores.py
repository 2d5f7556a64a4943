"""What a gateway does at intervals."""

from reach_cli.gateway.gateway import Gateway
from reach_cli.store.records.leases import LEASE_SECONDS
from reach_cli.store.retention import expire


def start_chores(gateway: Gateway) -> None:
    services, every = gateway.services, gateway.services.tasks.every

    async def delete_expired() -> None:
        keep_traces = gateway.registry.settings.state.keep_traces
        await expire(services.store, services.clock.now(), keep_traces)

    every(LEASE_SECONDS / 5, "renew_lease", services.lease.renew)
    every(1, "end_abandoned", gateway.end_abandoned)
    every(1, "probe", lambda: services.dispatcher.probe(gateway.registry))
    every(5, "tidy_tools", lambda: services.toolbox.tidy(gateway.registry))
    every(600, "delete_expired", delete_expired)
