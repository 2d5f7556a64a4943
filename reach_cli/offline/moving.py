"""Moves a project's store from SQLite to Postgres."""

from pathlib import Path

from reach_cli.config.settings import Settings
from reach_cli.core.errors import Conflict, ReachError
from reach_cli.store.copying import copy_store
from reach_cli.store.records.leases import Lease
from reach_cli.wiring import STATE_DB, lock_folder, open_store


async def copy_to_postgres(root: Path, settings: Settings, db: Path | None) -> dict[str, int]:
    if settings.state.url is None:
        raise ReachError(
            "there is no Postgres store to copy into",
            help='add to reach.yaml: state: {url: "${DATABASE_URL}"}',
        )
    source = db or root / STATE_DB
    # Opening each brings it up to the current format.
    async with open_store(root, settings, source) as old, open_store(root, settings):
        lease = Lease(old, lock_folder(source))
        try:
            await lease.revoke_the_dead()
            if await lease.living_owners():
                raise Conflict(
                    f"a server is running on {source}, and its later turns would be left behind",
                    help="stop it first",
                )
        finally:
            await lease.release()
        return copy_store(source, settings.state.url.get())
