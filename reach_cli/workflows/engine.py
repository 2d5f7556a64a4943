"""DBOS as one gateway's engine: launched when the first job needs it, and not before."""

import asyncio
import threading
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from reach_cli.store.records.leases import Lease
from reach_cli.workflows.runner import Work

if TYPE_CHECKING:
    from reach_cli.workflows.dbos_host import DbosHost

# DBOS is one to a process. A second gateway in the same process runs its jobs without it.
_dbos_in_use = threading.Lock()


class DbosEngine:
    def __init__(self, database: Path | str, lease: Lease) -> None:
        """`database` is a SQLite file of DBOS's own, or the store's Postgres URL."""
        self._database, self._lease = database, lease
        self._launching: asyncio.Task[None] | None = None
        self._host: DbosHost | None = None
        self._work: Work
        self._living: set[str] = set()

    async def launch(self, work: Work) -> None:
        if self._launching is None:
            self._work = work
            self._launching = asyncio.create_task(self._launch())
        await asyncio.shield(self._launching)

    async def _launch(self) -> None:
        if not _dbos_in_use.acquire(blocking=False):
            return
        try:
            module = await asyncio.to_thread(import_module, "reach_cli.workflows.dbos_host")
            self._host = await module.DbosHost.launch(self._database, self._lease.owner, self._work)
        except BaseException:
            self._launching = None
            _dbos_in_use.release()
            raise
        await self.tidy()

    async def run(self, job: str) -> bool:
        if self._host:
            return await self._host.run(job)
        await self._work(job)
        return True

    async def in_hand(self, jobs: list[str]) -> set[str]:
        holders = await self._host.in_hand(jobs) if self._host else {}
        # A holder may have come and gone between two looks at the leases.
        self._living.update(holders.values())
        return set(holders)

    async def tidy(self) -> None:
        if self._host is None:
            return
        living = await self._lease.living_owners()
        if living != self._living:
            await self._host.take_over_all_but(self._lease.living_owners)
            self._living = living
        await self._host.prune()

    async def close(self) -> None:
        if self._launching:
            await asyncio.wait((self._launching,))
        if host := self._host:
            self._host = None
            try:
                await host.close()
            finally:
                _dbos_in_use.release()
