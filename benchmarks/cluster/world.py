"""The project under test, and the agents and the tool behind it, which note all that they get."""

import asyncio
import random
import time
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from pathlib import Path

from aiohttp import web

from tests.support.loopback import listening
from tests.support.projects import write_files

KEY = "the-drills-own-key-0123456789"
LIMIT_A_SECOND = 40


@dataclass(frozen=True)
class Call:
    session: str
    number: int
    turn_id: str
    remembered: list[int]
    """The numbers of the earlier messages in its history."""


@dataclass
class World:
    url: str = ""
    calls: list[Call] = field(default_factory=list)
    limited_at: list[float] = field(default_factory=list)
    refunds: Counter[str] = field(default_factory=Counter)

    async def agent(self, request: web.Request) -> web.Response:
        body = await request.json()
        said = [entry["content"] for entry in body["history"] if entry["role"] == "user"]
        kind, number = body["message"].split()
        earlier = [int(text.split()[1]) for text in said]
        self.calls.append(Call(body["session_id"], int(number), body["turn_id"], earlier))
        await asyncio.sleep(random.uniform(0, 0.05))
        refund = {"tool": "refund", "arguments": {"order_id": f"{body['session_id']}.{number}"}}
        actions = [refund] if kind == "refund" else []
        return web.json_response({"reply_text": f"done {number}", "actions": actions})

    async def limited(self, request: web.Request) -> web.Response:
        self.limited_at.append(time.monotonic())
        return web.json_response({"reply_text": "ok"})

    async def refund(self, request: web.Request) -> web.Response:
        """It honours no idempotency key, so a second request would be a second refund."""
        self.refunds[(await request.json())["order_id"]] += 1
        await asyncio.sleep(random.uniform(0, 0.2))
        return web.json_response({"ok": True})

    def write_project(self, folder: Path, state: dict[str, str]) -> Path:
        def agent(name: str, **fields: object) -> dict[str, object]:
            way = {"endpoint": f"{self.url}/{name}", "timeout_ms": 30_000}
            return {"name": name, "capabilities": [f"{name}.ask"], "channels": [way], **fields}

        settings = {
            "routing": {"strategy": "rules_only"},
            "server": {"api_keys": [{"key": KEY, "role": "admin"}]},
            "actions": {"enabled": True},
            "state": state,
        }
        tool = {
            "name": "refund",
            "description": "Refund one order.",
            "behavior": "write",
            "approval": "none",
            "public": True,
            "parameters": {"type": "object", "properties": {"order_id": {"type": "string"}}},
            "http": {"method": "POST", "url": f"{self.url}/refund"},
        }
        policy = {"rate_limit": f"{LIMIT_A_SECOND}/s"}
        files = {
            "reach.yaml": settings,
            "agents/shop.yaml": agent("shop", tools=["refund"]),
            "agents/limited.yaml": agent("limited", access_policy=policy),
            "tools/refund.yaml": tool,
        }
        return write_files(folder, files)


@asynccontextmanager
async def running_world() -> AsyncIterator[World]:
    world, app = World(), web.Application()
    routes = {"/shop": world.agent, "/limited": world.limited, "/refund": world.refund}
    app.add_routes(web.post(path, handler) for path, handler in routes.items())
    async with listening(app) as world.url:
        yield world
