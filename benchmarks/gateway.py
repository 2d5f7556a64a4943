"""The gateway under load, beside a FastAPI forwarder and the LiteLLM proxy.

python -m benchmarks.gateway [peers] [encoder] [slow] [memory]
"""

import argparse
import asyncio
import json
import random
import sqlite3
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, closing
from dataclasses import replace
from functools import partial
from pathlib import Path

import aiohttp
import httpx
import yaml
from aiohttp import web

from benchmarks import datasets
from benchmarks.environments import peer_python
from benchmarks.load import Running, free_port, instant_agent, reach_serve, running, wrk
from reach_cli.lint.load import load_registry
from reach_cli.routing.build import build_router
from tests.support.loopback import listening

CHAT = "/v1/agent/chat"
RULED = {"message": "where is order A-1001", "session_id": "s@N@", "user_id": "u@N@"}
RULE = {"keywords": ["A-1001"], "agent": "orders"}


def write_project(
    folder: Path, agent_url: str, examples=(), model=datasets.MULTILINGUAL, **settings
) -> Path:
    """An agent behind a rule and, learned from `examples`, one for each of their labels."""
    learned = datasets.registry_from(list(examples)).agents.values()
    agents = [agent.model_dump(exclude_defaults=True, mode="json") for agent in learned]
    routing = {"semantic": {"embedding_model": model}, "rules": [RULE]}
    if not agents:
        routing["strategy"] = "rules_only"
    (folder / "agents").mkdir(parents=True)
    (folder / "reach.yaml").write_text(yaml.safe_dump({"routing": routing, **settings}))
    for agent in [*agents, {"name": "orders", "capabilities": ["order.track"]}]:
        agent["channels"] = [{"type": "http", "endpoint": agent_url}]
        (folder / f"agents/{agent['name']}.yaml").write_text(yaml.safe_dump(agent))
    return folder


def completed_turns(project: Path) -> int:
    with closing(sqlite3.connect(project / ".reach/state.db")) as store:
        return store.execute("SELECT count(*) FROM turns WHERE status = 'completed'").fetchone()[0]


def forwarder(python: Path, agent: str, *options: str) -> AbstractContextManager[Running]:
    port = free_port()
    command = [python, "-m", "uvicorn", "forwarder:app", "--app-dir", Path(__file__).parent]
    return running([*command, "--port", port, *options], port, env={"AGENT_URL": agent})


def litellm(python: Path, agent: str, folder: Path, key: str) -> AbstractContextManager[Running]:
    model = {"model": "openai/m", "api_base": f"{agent}/v1", "api_key": "unused"}
    config, port = folder / "litellm.yml", free_port()
    config.write_text(
        yaml.safe_dump({"model_list": [{"model_name": "m", "litellm_params": model}]})
    )
    command = [python.with_name("litellm"), "--config", config, "--host", "127.0.0.1"]
    env = {
        "LITELLM_LOCAL_MODEL_COST_MAP": "True",
        "LITELLM_LOG": "ERROR",
        "LITELLM_MASTER_KEY": key,
    }
    return running([*command, "--port", port], port, "/health/liveliness", env)


def peers(folder: Path, agent: str, options: argparse.Namespace) -> None:
    """The servers take turns, so that a slow spell of the machine falls on all of them."""
    python = peer_python("gateways", "litellm[proxy]", "fastapi", "httpx", "uvicorn[standard]")
    key = "sk-" + random.randbytes(16).hex()
    completion = {"model": "m", "messages": [{"role": "user", "content": RULED["message"]}]}
    project = write_project(folder, agent)
    with (
        reach_serve(project) as ours,
        forwarder(python, agent, "--loop", "asyncio", "--http", "h11") as plain,
        forwarder(python, agent, "--no-access-log") as tuned,
        litellm(python, agent, folder, key) as proxy,
    ):
        loads = {
            "reach": partial(wrk, ours.url + CHAT, [RULED]),
            "FastAPI + httpx": partial(wrk, plain.url + CHAT, [RULED]),
            "the same, tuned": partial(wrk, tuned.url + CHAT, [RULED]),
            "LiteLLM proxy": partial(
                wrk, f"{proxy.url}/v1/chat/completions", [completion], key=key
            ),
        }
        rounds = []
        for seconds in (2, *[options.seconds] * 3):
            rounds.append({name: load(seconds) for name, load in loads.items()})
            time.sleep(3)  # The proxy is still working on the requests that wrk left.
    rounds = rounds[1:]
    for name in loads:
        middle = sorted((each[name] for each in rounds), key=lambda load: load.rate)[1]
        ratios = ", ".join(f"{each['reach'].rate / each[name].rate:.1f}x" for each in rounds)
        errors = sum(each[name].errors for each in rounds)
        print(f"{name:18}  {replace(middle, errors=errors)}  reach is {ratios}")
    print(f"{completed_turns(project):,} turns are in the store")


def replay_seconds(project: Path, queries: list[str]) -> float:
    log = project / "log.jsonl"
    log.write_text("".join(json.dumps({"query": query}) + "\n" for query in queries))
    started = time.perf_counter()
    command = [sys.executable, "-m", "reach_cli", "replay", log, "-c", project]
    subprocess.run(command, check=True, capture_output=True)
    return time.perf_counter() - started


def needing_the_encoder(project: Path, queries: list[str]) -> list[str]:
    """Those that the text features alone do not settle."""
    scores = build_router(load_registry(project)).score(queries)
    return [query for query, score in zip(queries, scores, strict=True) if not score.early]


def encoder(folder: Path, agent: str, options: argparse.Namespace) -> None:
    examples = datasets.rows("clinc150", "train_10", options.data)
    queries = {row["query"] for row in datasets.rows("clinc150", "train", options.data)}
    queries -= {row["query"] for row in examples}
    project = write_project(folder, agent, examples, options.model)
    unseen = needing_the_encoder(project, sorted(queries))
    random.Random(0).shuffle(unseen)
    start_up = replay_seconds(project, unseen[:64])
    whole = replay_seconds(project, unseen)
    replay_rate, command_rate = (len(unseen) - 64) / (whole - start_up), len(unseen) / whole
    print(f"replay              {replay_rate:8,.0f} rows/s; {command_rate:,.0f} with its start-up")

    bodies = [{"message": query} for query in unseen]
    seconds = max(1, min(options.seconds, int(len(unseen) / replay_rate)))
    with reach_serve(project) as server:
        wrk(server.url + CHAT, [RULED], 1)
        load = wrk(server.url + CHAT, bodies, seconds)
    assert load.requests <= len(unseen), "some queries were sent twice"
    shares = f"{load.rate / replay_rate:.0%} of replay; {load.rate / command_rate:.0%}"
    print(f"unseen queries      {load}  {shares}")

    with reach_serve(project) as server, ThreadPoolExecutor() as pool, httpx.Client() as client:
        flood, waits = pool.submit(wrk, server.url + CHAT, bodies, seconds), []
        while not flood.done():
            waits.append(client.post(server.url + CHAT, json={"message": "A-1001"}).elapsed)
            time.sleep(0.02)
    median = statistics.median(waits).total_seconds() * 1000
    print(f"a rule beside them  median {median:.1f} ms, theirs {flood.result().median_ms:.1f} ms")


def slow(folder: Path, agent: str, options: argparse.Namespace) -> None:
    users, turns_each, calls = 200, 5, []

    async def answer(request: web.Request) -> web.Response:
        calls.append((await request.json())["turn_id"])
        await asyncio.sleep(2)
        return web.json_response({"reply_text": "ok"})

    async def converse(client: aiohttp.ClientSession, url: str, user: int) -> list[float]:
        waits = []
        for _ in range(turns_each):
            started = time.perf_counter()
            async with client.post(url, json=RULED | {"session_id": f"s{user}"}) as response:
                if (await response.json())["status"] == "completed":
                    waits.append(time.perf_counter() - started)
        return waits

    async def run() -> list[float]:
        pool = aiohttp.TCPConnector(limit=0)
        async with listening(answer) as url, aiohttp.ClientSession(connector=pool) as client:
            with reach_serve(write_project(folder, url)) as server:
                each = [converse(client, server.url + CHAT, user) for user in range(users)]
                return [wait for waits in await asyncio.gather(*each) for wait in waits]

    waits = asyncio.run(run())
    print(
        f"{users} users, 2 s agent  {users * turns_each} sent, {len(calls)} calls,"
        f" {len(waits)} answered, {completed_turns(folder)} stored; slowest {max(waits):.2f} s"
    )


def memory(folder: Path, agent: str, options: argparse.Namespace) -> None:
    with reach_serve(write_project(folder, agent)) as server:
        sessions = 0
        while sessions < 120_000:
            sessions += wrk(server.url + CHAT, [RULED], 4).requests
            print(f"after {sessions:7,} sessions  {server.memory_mib():.1f} MiB")


PARTS = {part.__name__: part for part in (peers, encoder, slow, memory)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(PARTS))
    parser.add_argument("--seconds", type=int, default=6)
    parser.add_argument("--data", type=Path, default=datasets.DATA)
    parser.add_argument("--model", default=datasets.MULTILINGUAL)
    options = parser.parse_args()
    with instant_agent() as agent:
        for name in options.parts:
            with tempfile.TemporaryDirectory() as folder:
                PARTS[name](Path(folder), agent, options)


if __name__ == "__main__":
    main()
