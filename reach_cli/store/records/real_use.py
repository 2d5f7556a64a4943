"""Whether a store has served real agents, whose work a demo's stand-ins must not take."""

from reach_cli.core.errors import ReachError
from reach_cli.core.store import Store
from reach_cli.store.table import Table

TABLES = (Table("real_use", {"happened": int}, ("happened",)),)


async def note_real_use(store: Store) -> None:
    await store.transact(("INSERT INTO real_use VALUES (1) ON CONFLICT DO NOTHING", ()))


async def refuse_real_work(store: Store, other_processes: int) -> None:
    if not await store.read("SELECT 1 FROM real_use"):
        return
    if other_processes or await store.read("SELECT 1 FROM turns WHERE status = 'pending' LIMIT 1"):
        raise ReachError(
            "this store is in real use, and the demo's stand-ins would answer its waiting turns",
            help="give the demo a store of its own: --db demo.db",
        )
