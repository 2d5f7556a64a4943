"""Turns with writes, against a server that keeps being killed and tools that keep failing.

    python -m benchmarks.action_drill [--turns 1000] [--kills 20] [--postgres URL]

Exits 1 if a turn was lost, an effect happened twice, or anybody was told something untrue.
"""

import argparse
import asyncio
import random
import sys
import tempfile
import time
from collections import Counter, defaultdict
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path

import aiohttp
import yaml
from aiohttp import web

from benchmarks.load import free_port, running
from tests.support.loopback import listening

KEY = "drill-key"
REPLY = "Your money is back."
TOOLS = ("plain", "keyed", "looked_up")
TIMEOUT = 0.5
FAULTS = {
    None: 84,
    "commits, then times out": 5,
    "times out, then commits": 2,
    "times out": 3,
    "commits, then answers 500": 2,
    "answers 429": 4,
}
USERS = 16
OPEN = ("pending", "awaiting_approval")


@dataclass
class Shop:
    """The agent and the tools. Only `keyed` honours the key; the others do whatever they get."""

    chance: random.Random
    effects: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    """Each order's refunds, by idempotency key."""
    faults: Counter = field(default_factory=Counter)

    async def agent(self, request: web.Request) -> web.Response:
        tool, order = (await request.json())["message"].split()
        action = {"tool": tool, "arguments": {"order": order}}
        return web.json_response({"reply_text": REPLY, "actions": [action]})

    async def refund(self, request: web.Request) -> web.Response:
        effects = self.effects[(await request.json())["order"]]
        key = request.headers["Idempotency-Key"]
        [fault] = self.chance.choices(list(FAULTS), list(FAULTS.values()))
        self.faults[fault] += 1
        await asyncio.sleep(TIMEOUT * 1.5 if fault == "times out, then commits" else 0.02)
        commits = fault is None or "commits" in fault
        if commits and not (request.match_info["tool"] == "keyed" and key in effects):
            effects.append(key)
        await asyncio.sleep(TIMEOUT * 2 if fault and fault.endswith("times out") else 0.02)
        return web.json_response(
            {}, status=int(fault[-3:]) if fault and "answers" in fault else 200
        )

    async def look_up(self, request: web.Request) -> web.Response:
        found = request.query["key"] in self.effects.get(request.query["order"], ())
        return web.json_response({"done": True}, status=200 if found else 404)

    def app(self) -> web.Application:
        app = web.Application()
        app.router.add_post("/agent", self.agent)
        app.router.add_post("/refund/{tool}", self.refund)
        app.router.add_get("/lookup", self.look_up)
        # A request that a kill cuts off half-way is expected, and not worth a log line.
        app.middlewares.append(_ignoring_cuts)
        return app


@web.middleware
async def _ignoring_cuts(request, handler):
    try:
        return await handler(request)
    except ConnectionError:
        return web.Response(status=400)


def write_project(root: Path, url: str, postgres: str | None) -> None:
    lookup = {
        "http": {"url": url + "/lookup?key={idempotency_key}"},
        "done": "done",
        "wait": TIMEOUT * 3,
    }
    safety = {"plain": {}, "keyed": {"idempotent": True}, "looked_up": {"status_lookup": lookup}}
    tools = [
        {
            "name": f"{kind}_{approval}",
            "approval": approval,
            "parameters": {"properties": {"order": {"type": "string"}}},
            "bind": {"customer_id": "user_id"},
            "http": {"url": f"{url}/refund/{kind}", "timeout_ms": int(TIMEOUT * 1000)},
            **safety[kind],
        }
        for kind in TOOLS
        for approval in ("none", "required")
    ]
    files = {
        "reach.yaml": {
            "server": {"api_keys": [{"key": KEY, "role": "approver"}]},
            "routing": {"strategy": "rules_only"},
            "actions": {"enabled": True, "reply_wait": 1},
            "state": {"url": postgres},
        },
        "agents/orders.yaml": {
            "name": "orders",
            "capabilities": ["order.refund"],
            "channels": [{"endpoint": f"{url}/agent", "idempotent": True}],
            "tools": [tool["name"] for tool in tools],
        },
        **{f"tools/{tool['name']}.yaml": tool for tool in tools},
    }
    for name, content in files.items():
        (root / name).parent.mkdir(exist_ok=True)
        (root / name).write_text(yaml.safe_dump(content))


@dataclass
class Drill:
    root: Path
    http: aiohttp.ClientSession
    chance: random.Random
    port: int = field(default_factory=free_port)
    turn_ids: dict[str, str] = field(default_factory=dict)
    """The turn that the server acknowledged for each order."""
    told_done: set[str] = field(default_factory=set)
    asked_anew: int = 0
    servers: ExitStack = field(default_factory=ExitStack)

    async def call(self, method: str, path: str, **options) -> dict:
        """Asks until the server answers, as a careful client would."""
        url = f"http://127.0.0.1:{self.port}/v1/{path}"
        while True:
            with suppress(aiohttp.ClientError):
                async with self.http.request(method, url, **options) as response:
                    if "Retry-After" not in response.headers:
                        return await response.json(content_type=None)
            await asyncio.sleep(0.05)

    async def start_server(self):
        command = [sys.executable, "-m", "reach_cli", "serve", "-c", self.root, "--port", self.port]
        server = running(command, self.port, "/readyz")
        return (await asyncio.to_thread(self.servers.enter_context, server)).process

    async def be_user(self, user: int, orders, shop: Shop) -> None:
        for n in orders:
            order, approval = f"o{n}", "required" if n % 5 == 0 else "none"
            body = {
                "message": f"{TOOLS[n % 3]}_{approval} {order}",
                "agent_id": "orders",
                "user_id": f"u{user}",
                "session_id": f"s{n // 50}",
                "background": n % 2 == 0,
            }
            # A kill ends a synchronous turn that has no action yet, and its client asks anew.
            for attempt in count():
                key = {"Idempotency-Key": f"{order}.{attempt}"}
                turn = await self.call("POST", "agent/chat", json=body, headers=key)
                if body["background"] or turn.get("code") != "interrupted":
                    break
                self.asked_anew += 1
            self.turn_ids[order] = turn["turn_id"]
            if turn.get("answer") == REPLY and not shop.effects.get(order):
                self.told_done.add(order)
            await asyncio.sleep(self.chance.uniform(0, 0.3))

    async def be_approver(self) -> None:
        while True:
            page = await self.call("GET", "actions?status=awaiting_approval")
            for action in page["actions"]:
                await self.call("POST", f"actions/{action['id']}/approve")
            await asyncio.sleep(0.1)

    async def keep_killing(self, process, turns: int, kills: int) -> None:
        for kill in range(1, kills + 1):
            while len(self.turn_ids) < turns * kill // (kills + 1):  # noqa: ASYNC110
                await asyncio.sleep(0.005)
            await asyncio.sleep(self.chance.uniform(0, 0.1))
            process.kill()
            process = await self.start_server()

    async def final_turns(self, patience: float) -> dict[str, dict]:
        turns, deadline = {}, time.monotonic() + patience
        for order, turn_id in self.turn_ids.items():
            while True:
                turns[order] = await self.call("GET", f"turns/{turn_id}")
                if turns[order]["status"] != "pending" or time.monotonic() > deadline:
                    break
                await asyncio.sleep(0.1)
        return turns

    async def all_actions(self) -> list[dict]:
        actions, query = [], "limit=500"
        while page := await self.call("GET", f"actions?{query}"):
            actions += page["actions"]
            if page["next"] is None:
                break
            query = f"limit=500&before={page['next']}"
        return actions


def violations(drill: Drill, shop: Shop, turns: dict, actions: list[dict]) -> dict[str, list[str]]:
    effects, by_order = shop.effects, {action["arguments"]["order"]: action for action in actions}

    def is_lost(order: str, turn: dict) -> bool:
        action = by_order.get(order)
        return not action or turn["status"] != "completed" or turn["action_ids"] != [action["id"]]

    def is_untrue(action: dict) -> bool:
        happened = action["id"] in effects.get(action["arguments"]["order"], ())
        status = action["status"]
        return status in OPEN or (status != "unknown" and happened != (status == "success"))

    told = drill.told_done | {order for order, turn in turns.items() if turn.get("answer") == REPLY}
    recorded = {action["id"] for action in actions}
    return {
        "turns lost": [order for order, turn in turns.items() if is_lost(order, turn)],
        "effects done twice": [order for order, keys in effects.items() if keys[1:]],
        "effects with no action": [
            k for keys in effects.values() for k in keys if k not in recorded
        ],
        "actions at odds with the tool": [action["id"] for action in actions if is_untrue(action)],
        "users told of what was not done": [
            order for order in told if order in drill.told_done or not effects.get(order)
        ],
    }


async def run_drill(turns: int, kills: int, seed: int = 1, postgres: str | None = None) -> dict:
    shop = Shop(random.Random(seed))
    with tempfile.TemporaryDirectory() as folder:
        async with (
            listening(shop.app()) as url,
            aiohttp.ClientSession(headers={"Authorization": f"Bearer {KEY}"}) as http,
        ):
            write_project(Path(folder), url, postgres)
            drill, orders = Drill(Path(folder), http, random.Random(seed)), iter(range(turns))
            approving = asyncio.create_task(drill.be_approver())
            try:
                process = await drill.start_server()
                users = [drill.be_user(user, orders, shop) for user in range(USERS)]
                await asyncio.gather(drill.keep_killing(process, turns, kills), *users)
                final = await drill.final_turns(patience=90)
                await asyncio.sleep(TIMEOUT)  # for the last late commit
                actions = await drill.all_actions()
            finally:
                approving.cancel()
                await asyncio.to_thread(drill.servers.close)
    steps = Counter(entry["step"] for action in actions for entry in action["history"])
    return {
        "violations": violations(drill, shop, final, actions),
        "turns": Counter(turn["status"] for turn in final.values()),
        "faults": shop.faults,
        "cut_off": steps["interrupted"],
        "asked_anew": drill.asked_anew,
        "actions": {
            kind: Counter(a["status"] for a in actions if a["tool"].startswith(kind))
            for kind in TOOLS
        },
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--turns", type=int, default=1000)
    parser.add_argument("--kills", type=int, default=20)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--postgres", help="the URL of an empty database; SQLite when absent")
    report = asyncio.run(run_drill(**vars(parser.parse_args())))
    print("turns:", dict(report["turns"]))
    print("writes that a kill cut off:", report["cut_off"])
    print("synchronous turns that a kill cut off, asked anew:", report["asked_anew"])
    print("faults:", {fault: times for fault, times in report["faults"].items() if fault})
    for kind, statuses in report["actions"].items():
        print(f"actions of {kind}:", dict(statuses))
    for name, found in report["violations"].items():
        print(f"{name}: {len(found)}", *found[:5])
    sys.exit(any(report["violations"].values()))


if __name__ == "__main__":
    main()
