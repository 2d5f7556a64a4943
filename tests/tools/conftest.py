from contextlib import AsyncExitStack
from dataclasses import dataclass

import pytest

from reach_cli.core.message import Message
from reach_cli.lint.load import load_registry
from reach_cli.offline.simulate.clock import SimulatedClock
from reach_cli.resilience.outbound import local_outbound
from reach_cli.store.records.refresh_tokens import StoredRefreshTokens
from reach_cli.store.sqlite import SqliteStore
from reach_cli.tools.live import LiveConnector
from reach_cli.tools.toolbox import Toolbox
from tests.support.backend import backend, shop_files

__all__ = ["backend"]


@dataclass
class Reader:
    toolbox: Toolbox
    registry: object
    clock: SimulatedClock

    async def __call__(self, arguments=None, agent="orders", **message):
        [name] = self.registry.tools
        given = {"order_id": "A1"} if arguments is None else arguments
        asker = Message("hi", **{"user_id": "u1", **message})
        return await self.toolbox.read(self.registry, name, given, asker, agent)


@pytest.fixture
async def reader(project, tmp_path):
    """`reader(tool)` loads a tool's file, and gives a function that calls it."""
    async with AsyncExitStack() as stack:
        store = SqliteStore(tmp_path / "state.db")
        stack.push_async_callback(store.close)

        def load(tool):
            agent = {"name": "orders", "capabilities": ["order.track"]}
            registry, clock = load_registry(project(shop_files(agent, tool))), SimulatedClock()
            outbound = local_outbound(clock)
            toolbox = Toolbox(
                outbound, LiveConnector(outbound, registry.root, StoredRefreshTokens(store))
            )
            stack.push_async_callback(outbound.close)
            stack.push_async_callback(toolbox.close)
            return Reader(toolbox, registry, clock)

        yield load
