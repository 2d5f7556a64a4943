"""An outside system for tools to call, and a project that uses it."""

import inspect
import json
from dataclasses import dataclass, field
from typing import Any

import pytest
from aiohttp import web

from tests.support.loopback import listening

KEYS = {"user": "user-key", "reader": "reader-key", "approver": "approver-key"}
ORDER_ID = {
    "type": "object",
    "properties": {"order_id": {"type": "string"}, "amount": {"type": "number"}},
    "required": ["order_id"],
}


@dataclass
class Request:
    method: str
    path: str
    """As it was on the wire."""
    query: Any
    headers: Any
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)


@dataclass
class Backend:
    """`on(NAME, *steps)` scripts /NAME/...: each step answers once, and the last the rest.

    A step is a JSON value, a status, or a function of aiohttp's request that gives either.
    """

    url: str = ""
    steps: dict = field(default_factory=dict)
    requests: list = field(default_factory=list)

    def on(self, name, *steps):
        self.steps[name] = list(steps)

    def heard(self, name):
        return [each for each in self.requests if each.path.split("/")[1] == name]

    async def __call__(self, request):
        path = request.raw_path.partition("?")[0]
        heard = Request(request.method, path, request.query, request.headers, await request.read())
        self.requests.append(heard)
        steps = self.steps.get(path.split("/")[1], [{"ok": True}])
        step = steps.pop(0) if steps[1:] else steps[0]
        step = step(request) if callable(step) else step
        step = await step if inspect.isawaitable(step) else step
        if isinstance(step, web.StreamResponse):
            return step
        return web.Response(status=step) if isinstance(step, int) else web.json_response(step)

    def refund_tool(self, **fields):
        return {
            "name": "refund",
            "title": ["refund", "退款"],
            "description": "Refund one order.",
            "behavior": "write",
            "parameters": ORDER_ID,
            "bind": {"customer_id": "user_id"},
            "http": {"method": "POST", "url": f"{self.url}/refund", "timeout_ms": 2000},
            **fields,
        }

    def order_tool(self, **fields):
        return {
            "name": "order",
            "description": "Look up where a parcel is.",
            "behavior": "read_only",
            "parameters": ORDER_ID,
            "bind": {"customer_id": "user_id"},
            "http": {"url": f"{self.url}/order/{{order_id}}", "timeout_ms": 2000},
            **fields,
        }


@pytest.fixture
async def backend():
    system = Backend()
    async with listening(system, handler_cancellation=True) as system.url:
        yield system


def shop_files(agent, *tools, actions=None, keys=(), **settings):
    """One agent that gets every message and has all of the tools."""
    api_keys = [{"key": key, "role": role, "name": role} for role, key in KEYS.items()]
    fallback = {"action": "default_agent", "agent": agent["name"]}
    return {
        "reach.yaml": {
            "server": {"api_keys": [*api_keys, *keys]},
            "routing": {"strategy": "rules_only", "fallback": fallback},
            "actions": {"enabled": True, **(actions or {})},
            **settings,
        },
        "agents/orders.yaml": {"tools": [tool["name"] for tool in tools], **agent},
        **{f"tools/{tool['name']}.yaml": tool for tool in tools},
    }


def bearer(role):
    return {"authorization": f"Bearer {KEYS.get(role, role)}"}
