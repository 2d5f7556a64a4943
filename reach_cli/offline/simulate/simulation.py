"""A gateway on an empty store, so that no run sees another's sessions, profiles or actions."""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

import orjson

from reach_cli.core.errors import ReachError
from reach_cli.core.message import Message
from reach_cli.core.store import Row, Statement, Store
from reach_cli.core.turn import Status, Turn
from reach_cli.gateway.gateway import Gateway
from reach_cli.offline.simulate.clock import SimulatedClock
from reach_cli.offline.simulate.isolation import simulated_outbound
from reach_cli.offline.simulate.scripted_agents import ScriptedAgents
from reach_cli.offline.simulate.scripted_tools import ScriptedTools
from reach_cli.offline.traces.later_steps import every_step
from reach_cli.routing.router import Router
from reach_cli.tools.live import LiveConnector
from reach_cli.wiring import open_gateway

if TYPE_CHECKING:
    from reach_cli.offline.platforms.rehearsal import Rehearsal, Seen

_PAGE = 1000


@dataclass(frozen=True)
class Setup:
    """What every simulation of one command shares."""

    router: Router
    traces: Store
    """Gets the finished turns, for `reach trace` and `reach stats`."""
    live: bool = False
    delay: float = 0
    channel: str | None = None
    """The platform that every message comes through."""


@dataclass(frozen=True)
class Simulation:
    setup: Setup
    gateway: Gateway
    clock: SimulatedClock
    agents: ScriptedAgents
    tools: ScriptedTools
    platform: "Rehearsal | None"

    async def say(self, message: Message) -> Turn:
        """A message that is turned away at the door comes back as a failed turn, not stored."""
        run = self.gateway.open(message)
        try:
            if self.platform:
                return await self.platform.say(message)
            return await self.latest(await self.gateway.answer(run))
        except ReachError as error:
            run.fail(error)
            return run.turn

    async def latest(self, turn: Turn) -> Turn:
        """The turn once all that needs no person, and no deadline, has been done for it."""
        if turn.status is not Status.PENDING:
            return turn
        await self.gateway.services.jobs.idle()
        return await self.gateway.turns.get(turn.turn_id) or turn

    async def seen(self) -> "Seen | None":
        """What the platform has shown the user since this was last asked."""
        return await self.platform.seen() if self.platform else None

    async def wait(self, seconds: float) -> None:
        """Let time pass, and do what falls due."""
        if seconds:
            self.clock.advance(seconds)
            await self.gateway.services.jobs.idle()

    async def keep_traces(self) -> None:
        after, store = "", self.gateway.services.store
        sql = "SELECT * FROM turns WHERE turn_id > ? AND finished_at IS NOT NULL ORDER BY turn_id"
        while rows := await store.read(f"{sql} LIMIT {_PAGE}", after):
            await self.setup.traces.transact(*[await _copy(store, row) for row in rows])
            after = rows[-1]["turn_id"]


async def _copy(store: Store, row: Row) -> Statement:
    """Filed under the real time, so that the latest run is listed first and ages as others do."""
    names, turn = list(row.keys()), orjson.loads(row["data"])
    began = turn["events"][0]["at"]
    # No run or delivery is copied: a server on that store would carry it on.
    data = orjson.dumps(turn | {"events": await every_step(store, turn)}).decode()
    changed = {"created_at": began, "finished_at": began, "dedupe_key": None, "data": data}
    return (
        f"INSERT OR REPLACE INTO turns ({', '.join(names)}) VALUES ({', '.join('?' * len(names))})",
        [changed.get(name, row[name]) for name in names],
    )


def _platform(gateway: Gateway, setup: Setup) -> "Rehearsal | None":
    """Players take the place of all the project's channels, so that no notification goes out."""
    if not setup.channel and not gateway.registry.settings.channels:
        return None
    from reach_cli.offline.platforms.rehearsal import Rehearsal

    rehearsal = Rehearsal(gateway, setup.channel)
    return rehearsal if setup.channel else None


@asynccontextmanager
async def open_simulation(setup: Setup, *, rates: bool = True) -> AsyncIterator[Simulation]:
    """Without `rates` no rate limit holds, which suits turns that are played with no pauses."""
    clock = SimulatedClock(live=setup.live)
    agents = ScriptedAgents(clock, setup.delay)
    outbound = simulated_outbound(clock, live=setup.live, rates=rates)
    live_tools = LiveConnector(outbound, setup.router.registry.root) if setup.live else None
    tools = ScriptedTools(live_tools)
    async with AsyncExitStack() as stack:
        stack.push_async_callback(outbound.close)
        scratch = Path(stack.enter_context(TemporaryDirectory(prefix="reach-simulate-")))
        gateway = await stack.enter_async_context(
            open_gateway(
                setup.router,
                db=scratch / "state.db",
                clock=clock,
                call_agent=None if setup.live else agents,
                tools=tools,
                outbound=outbound,
                durable=False,
            )
        )
        simulation = Simulation(setup, gateway, clock, agents, tools, _platform(gateway, setup))
        stack.push_async_callback(simulation.keep_traces)
        yield simulation
