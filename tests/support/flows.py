"""A project for background turns and workflows, and the outside systems that it calls."""

import asyncio
import base64
import inspect
import json
import time
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime

from aiohttp import web
from standardwebhooks import Webhook

from tests.support.loopback import listening
from tests.support.servers import eventually

KEY = "admin-key-0123456789"
SECRET = "whsec_" + base64.b64encode(b"0123456789abcdef01234567").decode()
RULES = [
    {"keywords": ["order", "订单"], "capability": "order.track"},
    {"keywords": ["refund", "退款"], "capability": "finance.refund"},
]


class MovableClock:
    """Real time that a test can move on. Its sleeps are real, so nothing hurries by itself."""

    lead = 0.0

    def now(self):
        return time.time() + self.lead

    async def sleep(self, seconds):
        await asyncio.sleep(seconds)


class Gate:
    """An answer that is held back until the test opens the gate."""

    def __init__(self, answer):
        self.answer, self.opened, self.reached = answer, asyncio.Event(), 0

    async def __call__(self, body):
        self.reached += 1
        await self.opened.wait()
        return self.answer


@dataclass
class Outside:
    """Tools, receivers and event sources at `url/NAME`; `answers[NAME]` may be a status."""

    url: str = ""
    answers: dict = field(default_factory=dict)
    calls: list = field(default_factory=list)

    def heard(self, name):
        return [call for call in self.calls if call["name"] == name]

    def tool(self, name, behavior="read_only", **fields):
        http = {"method": "POST", "url": f"{self.url}/{name}"}
        parameters = {"type": "object", "properties": {"id": {"type": ["string", "number"]}}}
        declared = {"name": name, "description": name, "behavior": behavior, "public": True}
        return declared | {"parameters": parameters, "http": http, "retries": 0} | fields

    async def handle(self, request):
        raw, name = await request.read(), request.path.strip("/")
        body = json.loads(raw) if raw else dict(request.query)
        self.calls.append({"name": name, "body": body, "raw": raw, "headers": request.headers})
        answer = self.answers.get(name, {"ok": True})
        if callable(answer):
            answer = answer(body)
            answer = await answer if inspect.isawaitable(answer) else answer
        return web.Response(status=answer) if isinstance(answer, int) else web.json_response(answer)


@asynccontextmanager
async def running_outside():
    outside = Outside()
    async with listening(outside.handle) as outside.url:
        yield outside


def signed(data, webhook_id, secret=SECRET):
    """The arguments of a POST that the reference library has signed."""
    body, now = json.dumps(data), datetime.now(UTC)
    headers = {
        "webhook-id": webhook_id,
        "webhook-timestamp": str(int(now.timestamp())),
        "webhook-signature": Webhook(secret).sign(webhook_id, now, body.encode()),
    }
    return {"content": body, "headers": headers}


async def outcome(client, turn_id):
    async def ended():
        turn = (await client.get(f"/v1/turns/{turn_id}")).json()
        return turn["status"] != "pending" and turn

    return await eventually(ended)


async def start(client, given=None, name="flow", **fields):
    started = await client.post(f"/v1/workflows/{name}/runs", json={"input": given or {}, **fields})
    assert started.status_code == 202, started.text
    return started.json()["id"]


async def rested(client, run_id):
    """The run once reach has nothing left to do, with its steps by id."""
    await client.gateway.services.jobs.idle()
    return by_step((await client.get(f"/v1/runs/{run_id}")).json())


def by_step(run):
    steps = {step["id"]: step for step in run["steps"]}
    return run | {"steps": steps, "statuses": {name: s["status"] for name, s in steps.items()}}
