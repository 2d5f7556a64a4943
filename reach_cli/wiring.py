"""The one place that picks adapters. Each is imported only when it is configured."""

import asyncio
from collections.abc import AsyncIterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from reach_cli.config.registry import Registry
from reach_cli.config.settings import Settings
from reach_cli.core.bus import Bus, LocalBus
from reach_cli.core.clock import Clock, SystemClock
from reach_cli.core.errors import ReachError, StoreUnavailable, missing_extra
from reach_cli.core.secrets import Deferred
from reach_cli.core.store import Store
from reach_cli.store.records.real_use import note_real_use, refuse_real_work
from reach_cli.store.records.signing_keys import signing_key

if TYPE_CHECKING:
    from reach_cli.gateway.gateway import Gateway
    from reach_cli.resilience.outbound import Outbound
    from reach_cli.routing.router import Router
    from reach_cli.store.records.leases import Lease
    from reach_cli.tools.call import Connector
    from reach_cli.transports.target import CallAgent
    from reach_cli.workflows.runner import Engine

STATE_DB = Path(".reach/state.db")
SIMULATE_DB = Path(".reach/simulate.db")
# One thread, since the allocator keeps what a fit used for each thread that has run one.
_BUILDER = ThreadPoolExecutor(1, "reach-build")


def sqlite_path(root: Path, settings: Settings, db: Path | None) -> Path | None:
    """The store's file, or None when the store is Postgres."""
    return db or (None if settings.state.url else root / STATE_DB)


@asynccontextmanager
async def open_store(
    root: Path, settings: Settings, db: Path | None = None, *, create: bool = False
) -> AsyncIterator[Store]:
    """The project's store, or the SQLite file `db`."""
    store: Store
    if db is None and settings.state.url:
        from reach_cli.store.postgres import PostgresStore

        store = await PostgresStore.open(settings.state.url.get())
    else:
        from reach_cli.store.sqlite import SqliteStore

        path = db or root / STATE_DB
        if not create and not path.exists():
            raise ReachError(
                f"there is no store at {path}",
                help="`reach serve` makes it; name another project with -c, or a file with --db",
            )
        store = SqliteStore(path)
    try:
        yield store
    finally:
        await store.close()


@asynccontextmanager
async def open_gateway(
    router: "Router",
    *,
    db: Path | None = None,
    clock: Clock | None = None,
    call_agent: "CallAgent | None" = None,
    outbound: "Outbound | None" = None,
    tools: "Connector | None" = None,
    durable: bool = True,
) -> AsyncIterator["Gateway"]:
    """A running gateway. `call_agent` stands in for every transport.

    Unless it is `durable`, jobs run without DBOS.
    """
    from reach_cli.gateway.background import BackgroundTurns
    from reach_cli.gateway.callbacks import CALLBACK, CallbackSender
    from reach_cli.gateway.chores import start_chores
    from reach_cli.gateway.dispatch.dispatcher import Dispatcher
    from reach_cli.gateway.gateway import Gateway
    from reach_cli.gateway.messaging.start import start_messaging
    from reach_cli.gateway.releasing import start_releasing
    from reach_cli.gateway.runs import start_runs
    from reach_cli.gateway.services import Services
    from reach_cli.gateway.tool_loop import ToolLoop
    from reach_cli.gateway.turn_tokens import TurnTokens
    from reach_cli.tools.stand_in import StandInConnector
    from reach_cli.tools.toolbox import Toolbox
    from reach_cli.transports.openai_model import OpenAIModel
    from reach_cli.workflows.actions.actions import Actions
    from reach_cli.workflows.runner import JobRunner

    registry, clock = router.registry, clock or SystemClock()
    path = sqlite_path(registry.root, registry.settings, db)
    async with AsyncExitStack() as stack:
        store = await stack.enter_async_context(
            open_store(registry.root, registry.settings, db, create=True)
        )
        lease = await stack.enter_async_context(_leased(store, path))
        if durable and call_agent:
            await refuse_real_work(store, lease.processes - 1)
        elif durable:
            await note_real_use(store)
        bus: Bus = LocalBus()
        if outbound is None:
            redis_url = None if db else registry.settings.state.redis_url
            outbound, bus = await stack.enter_async_context(
                _open_outbound(clock, store, lease, redis_url)
            )
        jobs = JobRunner(
            clock, bus, _job_engine(registry.settings, path, lease) if durable else None
        )
        tools = tools or (
            StandInConnector() if call_agent else _live_tools(outbound, registry, store)
        )
        toolbox = Toolbox(outbound, tools)
        stack.push_async_callback(toolbox.close)
        actions = Actions(store, lease, bus, jobs, outbound, toolbox, lambda: gateway.registry)
        services = Services(
            toolbox=toolbox,
            actions=actions,
            store=store,
            clock=clock,
            bus=bus,
            jobs=jobs,
            lease=lease,
            outbound=outbound,
            dispatcher=Dispatcher(
                outbound, call_agent, ToolLoop(outbound, toolbox, actions).answer
            ),
            tokens=TurnTokens(await signing_key(store, "turn tokens")),
            chat_model=partial(OpenAIModel, outbound),
        )
        stack.push_async_callback(services.tasks.cancel)
        stack.push_async_callback(jobs.close)
        gateway: Gateway = Gateway(router, services)
        start_chores(gateway)
        start_releasing(gateway)
        jobs.register(BackgroundTurns(gateway).job)
        start_messaging(gateway)
        start_runs(gateway)
        services.senders[CALLBACK] = CallbackSender(
            outbound, lambda: gateway.registry.settings.background.callbacks
        )
        jobs.start()
        yield gateway


def lock_folder(path: Path) -> Path:
    """Where the processes on a SQLite store show that they are alive."""
    return path.with_name(f"{path.name}.processes")


@asynccontextmanager
async def _leased(store: Store, path: Path | None) -> AsyncIterator["Lease"]:
    from reach_cli.store.records.leases import Lease

    lease = Lease(store, path and lock_folder(path))
    try:
        await lease.renew()
        await lease.revoke_the_dead()
        yield lease
    finally:
        with suppress(StoreUnavailable):
            await lease.release()


@asynccontextmanager
async def _open_outbound(
    clock: Clock, store: Store, lease: "Lease", redis_url: Deferred | None
) -> AsyncIterator[tuple["Outbound", Bus]]:
    from reach_cli.resilience.divided import DividedLimiter
    from reach_cli.resilience.outbound import local_outbound

    # Processes that cannot ask each other keep to a share of each limit.
    local = replace(local_outbound(clock), limiter=DividedLimiter(clock, lambda: lease.processes))
    try:
        if redis_url is None:
            yield local, LocalBus()
            return
        try:
            from reach_cli.resilience.shared.sharing import sharing
        except ImportError:
            raise missing_extra("`state.redis_url`", "cluster") from None
        async with sharing(redis_url.get(), await signing_key(store, "redis"), local) as shared:
            yield shared
    finally:
        await local.close()


async def announce(settings: Settings, store: Store, topic: str) -> None:
    """Give the running replicas a hint, if that can be done. They poll as well."""
    if url := settings.state.redis_url:
        with suppress(ReachError, ImportError):
            from reach_cli.resilience.shared import sharing

            await sharing.announce(url.get(), await signing_key(store, "redis"), topic)


def _live_tools(outbound: "Outbound", registry: Registry, store: Store) -> "Connector":
    from reach_cli.store.records.refresh_tokens import StoredRefreshTokens
    from reach_cli.tools.live import LiveConnector

    return LiveConnector(outbound, registry.root, StoredRefreshTokens(store))


def _job_engine(settings: Settings, path: Path | None, lease: "Lease") -> "Engine":
    from reach_cli.workflows.engine import DbosEngine

    if path is None and settings.state.url:
        return DbosEngine(settings.state.url.get(), lease)
    return DbosEngine(Path(f"{path}.jobs"), lease)


async def compile_router(registry: Registry, model: str | None = None) -> "Router":
    """Off the event loop, which goes on serving meanwhile."""
    from reach_cli.routing.build import build_router

    build = partial(build_router, registry, model=model)
    return await asyncio.get_running_loop().run_in_executor(_BUILDER, build)
