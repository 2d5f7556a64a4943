"""Where the commands read traces: a project's stores, or a running server."""

from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from pathlib import Path
from typing import Any, Protocol

from reach_cli.core.errors import NotFound, ReachError
from reach_cli.core.results import Stats, Trace, TurnList
from reach_cli.core.store import Store
from reach_cli.offline.traces.reading import find_trace, list_turns, only_trace, position_after
from reach_cli.offline.traces.stats import Grouping, gather_stats
from reach_cli.store.turn_search import TurnFilter


class Source(Protocol):
    async def trace(self, trace_id: str) -> Trace: ...

    async def traces(
        self, *, text: str | None = None, limit: int = 20, **filters: Any
    ) -> TurnList: ...

    async def stats(self, *, by: Grouping = "agent", **filters: Any) -> Stats: ...


class _Stores:
    """The server's store, then `simulate`'s, as far as they exist."""

    def __init__(self, stores: Sequence[Store]) -> None:
        self._stores = stores

    async def trace(self, trace_id: str) -> Trace:
        found: dict[str, Trace] = {}
        for store in self._stores:
            with suppress(NotFound):
                trace = await find_trace(store, trace_id)
                found.setdefault(trace.trace_id, trace)
        return found.get(trace_id) or found[only_trace(trace_id, set(found))]

    async def traces(self, *, text: str | None = None, limit: int = 20, **filters: Any) -> TurnList:
        wanted = TurnFilter(**filters)
        lists = [await list_turns(store, wanted, text=text, limit=limit) for store in self._stores]
        turns = sorted((turn for each in lists for turn in each.turns), key=lambda turn: -turn.at)
        more = len(turns) > limit or any(each.next for each in lists)
        return TurnList(turns[:limit], position_after(turns[limit - 1]) if more else None)

    async def stats(self, *, by: Grouping = "agent", **filters: Any) -> Stats:
        """From one store only, so that stand-ins never flatter real agents."""
        return await gather_stats(self._stores[0], TurnFilter(**filters), by)


@asynccontextmanager
async def open_source(
    config: Path, db: Path | None, url: str | None, note: Callable[[str], None] | None = None
) -> AsyncIterator[Source]:
    """With `note`, a Postgres that cannot be opened is reported to it and left out."""
    if url and db:
        raise ReachError("--url and --db name two sources", help="give one of them")
    async with AsyncExitStack() as stack:
        if url:
            from reach_cli.client import AsyncClient

            yield await stack.enter_async_context(AsyncClient(url))
            return
        from reach_cli.config.project import project_root, read_settings
        from reach_cli.config.settings import Settings
        from reach_cli.wiring import SIMULATE_DB, open_store, sqlite_path

        root, settings = (
            (Path(), Settings()) if db else (project_root(config), read_settings(config))
        )
        paths = [sqlite_path(root, settings, db), *([] if db else [root / SIMULATE_DB])]
        present = [path for path in paths if path is None or path.exists()] or paths[:1]
        stores = []
        for path in present:
            try:
                stores.append(await stack.enter_async_context(open_store(root, settings, path)))
            except ReachError as error:
                # A laptop often cannot reach the cluster's database, and has simulations to read.
                if path is not None or len(present) == 1 or note is None:
                    raise
                note(f"Reading only simulations: {error.message}")
        yield _Stores(stores)
