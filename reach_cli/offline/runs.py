"""Sees a run through: by a server on the store, or else in this process."""

import time
from pathlib import Path

from reach_cli.config.registry import Registry
from reach_cli.core.bus import LocalBus
from reach_cli.core.store import Store
from reach_cli.core.workflow_run import WorkflowRun
from reach_cli.store.records.runs import Runs
from reach_cli.wiring import compile_router, open_gateway


async def is_served(store: Store) -> bool:
    return bool(await store.read("SELECT 1 FROM leases WHERE expires_at > ?", time.time()))


async def see_through(
    registry: Registry, store: Store, db: Path | None, run_id: str
) -> WorkflowRun:
    while await is_served(store):
        if (run := await Runs(store).at_rest(LocalBus(), run_id, 1)).is_at_rest:
            return run
    async with open_gateway(await compile_router(registry), db=db) as gateway:
        services = gateway.services
        try:
            return await Runs(store).at_rest(services.bus, run_id, None)
        finally:
            # A call that was cut off here would end as `unknown`.
            await services.jobs.drain(registry.settings.server.drain_timeout)
