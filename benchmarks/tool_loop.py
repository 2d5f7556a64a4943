"""Turns in which a model calls one tool, beside the same agent written with Pydantic AI.

python -m benchmarks.tool_loop [--seconds 10]
"""

import argparse
import json
import sqlite3
import sys
import tempfile
from contextlib import closing
from pathlib import Path

import yaml
from aiohttp import web

from benchmarks.environments import peer_python
from benchmarks.load import Load, free_port, reach_serve, running, wrk

CHAT = "/v1/agent/chat"
KEY = "benchmark-key"
PEER = ("pydantic-ai-slim[openai]", "fastapi", "uvicorn[standard]", "httpx")
ORDER = {"status": "shipped", "updated_at": "2026-03-01T12:00:00Z", **dict.fromkeys("abcdefgh", 0)}


async def model(request: web.Request) -> web.Response:
    """Calls the tool that the message names, and answers once it has the result."""
    last = (await request.json())["messages"][-1]
    said = {"role": "assistant", "content": "ok"}
    if last["role"] == "user":
        name, order = last["content"].split()
        function = {"name": name, "arguments": json.dumps({"order_id": order})}
        said |= {
            "content": None,
            "tool_calls": [{"id": "c", "type": "function", "function": function}],
        }
    choice = {"index": 0, "message": said, "finish_reason": "stop"}
    completion = {"id": "c", "object": "chat.completion", "created": 1, "model": "m"}
    return web.json_response(completion | {"choices": [choice]})


async def tool(_request: web.Request) -> web.Response:
    return web.json_response(ORDER)


def serve_outside_world(port: int) -> None:
    app = web.Application()
    app.add_routes([web.post("/v1/chat/completions", model), web.route("*", "/orders", tool)])
    web.run_app(app, host="127.0.0.1", port=port, access_log=None, print=None)


def write_project(root: Path, url: str) -> Path:
    shared = {
        "parameters": {"properties": {"order_id": {"type": "string"}}, "required": ["order_id"]},
        "bind": {"customer_id": "user_id"},
        "http": {"url": f"{url}/orders"},
        "result": ["status", "updated_at"],
    }
    files = {
        "reach.yaml": {
            "server": {"api_keys": [{"key": KEY}]},
            "routing": {"strategy": "rules_only"},
            "actions": {"enabled": True},
        },
        "agents/orders.yaml": {
            "name": "orders",
            "capabilities": ["order.help"],
            "channels": [{"type": "openai", "endpoint": f"{url}/v1", "model": "m"}],
            "tools": ["look_up", "refund"],
        },
        "tools/look_up.yaml": {"name": "look_up", "behavior": "read_only", **shared},
        "tools/refund.yaml": {"name": "refund", "approval": "none", **shared},
    }
    for name, content in files.items():
        (root / name).parent.mkdir(exist_ok=True)
        (root / name).write_text(yaml.safe_dump(content))
    return root


def measure(url: str, seconds: int) -> dict[str, Load]:
    loads = {}
    for name in ("look_up", "refund"):
        body = {"message": f"{name} o@N@", "agent_id": "orders", "user_id": "u@N@"}
        wrk(url + CHAT, [body], 2, key=KEY)
        loads[name] = wrk(url + CHAT, [body], seconds, key=KEY)
        loads[f"{name}, one client"] = wrk(url + CHAT, [body], 3, connections=1, key=KEY)
    return loads


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--seconds", type=int, default=10)
    parser.add_argument("--outside-world", type=int, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.outside_world:
        return serve_outside_world(options.outside_world)
    python, port, peer_port = peer_python("pydantic-ai", *PEER), free_port(), free_port()
    world = running([sys.executable, "-m", "benchmarks.tool_loop", "--outside-world", port], port)
    with world as outside, tempfile.TemporaryDirectory() as folder:
        with reach_serve(write_project(Path(folder), outside.url)) as server:
            ours = measure(server.url, options.seconds)
        with closing(sqlite3.connect(Path(folder, ".reach/state.db"))) as store:
            print(dict(store.execute("SELECT status, count(*) FROM actions GROUP BY status")))
        command = [python, "-m", "uvicorn", "benchmarks.pydantic_agent:app", "--port", peer_port]
        env = {"WORLD_URL": outside.url}
        with running([*command, "--no-access-log"], peer_port, env=env) as peer:
            theirs = measure(peer.url, options.seconds)
    for name, load in ours.items():
        print(f"{name}\n  reach       {load}\n  Pydantic AI {theirs[name]}")
        print(f"  ratio {load.rate / theirs[name].rate:.1f}x")
    return None


if __name__ == "__main__":
    main()
