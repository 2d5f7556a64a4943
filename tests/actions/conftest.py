import asyncio
from contextlib import AsyncExitStack
from dataclasses import dataclass
from pathlib import Path

import pytest

from reach_cli.lint.load import load_registry
from reach_cli.offline.simulate.clock import SimulatedClock
from tests.support.backend import KEYS, backend, bearer, shop_files
from tests.support.projects import write_files
from tests.support.servers import Served, eventually, served

__all__ = ["backend"]


@dataclass
class Shop:
    """A server whose agent answers any message by refunding the order that is its last word."""

    client: Served
    root: Path
    clock: SimulatedClock

    async def ask(self, text="refund A1", user_id="u1", **fields):
        return (await self.client.chat(text, user_id=user_id, **fields)).json()

    async def start(self, text="refund A1", **fields):
        [action_id] = (await self.ask(text, **fields))["action_ids"]
        return action_id

    async def action(self, action_id):
        return (await self.client.get(f"/v1/actions/{action_id}", headers=bearer("reader"))).json()

    async def decide(self, action_id, verb="approve", key="approver", **body):
        path = f"/v1/actions/{action_id}/{verb}"
        return await self.client.post(path, headers=bearer(key), json=body)

    async def ended(self, action_id):
        async def check():
            action = await self.action(action_id)
            return action["status"] not in ("pending", "awaiting_approval") and action

        return await eventually(check)

    async def next_answer(self, earlier):
        async def check():
            turn = (await self.client.get(f"/v1/turns/{earlier['turn_id']}")).json()
            return turn["answer"] != earlier["answer"] and turn

        return await eventually(check)

    async def edit(self, files):
        await self.client.site.change_over(load_registry(write_files(self.root, files)))


@pytest.fixture
def refunding_agent(agents):
    agents.answers["orders"] = lambda body: {
        "reply_text": "Your money is back.",
        "actions": [{"tool": "refund", "arguments": {"order_id": body["message"].split()[-1]}}],
    }
    return agents.declare("orders", "order.refund")


@pytest.fixture
async def open_shop(project, refunding_agent, backend):
    """`await open_shop(tool fields, settings)`. Waits between attempts pass at once."""
    async with AsyncExitStack() as stack:

        async def start(tool=None, **settings):
            refund = backend.refund_tool(**(tool or {}))
            root, clock = project(shop_files(refunding_agent, refund, **settings)), SimulatedClock()
            client = await stack.enter_async_context(served(root, KEYS["user"], clock=clock))
            return Shop(client, root, clock)

        yield start


@pytest.fixture
def command(reach):
    """`reach ...` beside a server that runs in the test's own event loop."""
    return lambda *arguments: asyncio.to_thread(reach, *arguments)
