"""Background turns beside a bare two-step DBOS workflow, and the time that a workflow takes.

python -m benchmarks.background [--turns N] [--postgres]
"""

import argparse
import asyncio
import itertools
import statistics
import tempfile
import time
from collections.abc import Awaitable, Callable
from contextlib import ExitStack
from pathlib import Path

import aiohttp
import yaml
from dbos import DBOS

from benchmarks.gateway import CHAT, RULED, write_project
from benchmarks.load import CONNECTIONS, instant_agent, reach_serve
from reach_cli.workflows.dbos_host import dbos_config
from tests.support.databases import Postgres, running

ROUNDS = 3
SESSIONS = 200
FLOOR = 0.6


@DBOS.step()
def step() -> None:
    pass


@DBOS.workflow()
def two_steps() -> None:
    step()
    step()


def bare_rate(database: Path | str, count: int, threads: int) -> float:
    """On the database settings that reach uses, with steps that do nothing."""
    DBOS(config=dbos_config(database, "bare") | {"max_executor_threads": threads})
    DBOS.launch()
    try:
        two_steps()
        started = time.perf_counter()
        if threads == 1:
            for _ in range(count):
                two_steps()
        else:
            for handle in [DBOS.start_workflow(two_steps) for _ in range(count)]:
                handle.get_result()
        return count / (time.perf_counter() - started)
    finally:
        DBOS.destroy()


class Client:
    def __init__(self, session: aiohttp.ClientSession) -> None:
        self._session = session

    async def post(self, path: str, body: object) -> dict:
        async with self._session.post(path, json=body) as response:
            assert response.status == 202, await response.text()
            return await response.json()

    async def send(self, session_id: str | None = None) -> str:
        body = {"message": RULED["message"], "background": True, "session_id": session_id}
        return (await self.post(CHAT, body))["turn_id"]

    async def answered(self, turn_id: str, wait: int = 60) -> None:
        async with self._session.get(f"/v1/turns/{turn_id}?wait={wait}") as response:
            assert (await response.json())["status"] == "completed"

    async def one_turn(self) -> None:
        await self.answered(await self.send())

    async def one_run(self, workflow: str) -> None:
        await self.answered((await self.post(f"/v1/workflows/{workflow}/runs", {}))["turn_id"])


async def throughput(client: Client, count: int, sessions: int) -> float:
    """The turns are dealt out over new sessions. The time runs until the last one is answered."""
    numbers, ids, waits = iter(range(count)), [], []

    async def keep_sending() -> None:
        for number in numbers:
            began = time.perf_counter()
            ids.append(await client.send(f"{started}-{number % sessions}"))
            waits.append((time.perf_counter() - began) * 1000)

    started = time.perf_counter()
    await asyncio.gather(*(keep_sending() for _ in range(CONNECTIONS)))
    for turn_id in reversed(ids[-SESSIONS:]):
        await client.answered(turn_id)
    rate = count / (time.perf_counter() - started)
    for turn_id in ids:
        await client.answered(turn_id, wait=0)
    cuts = statistics.quantiles(waits, n=100)
    accepted = f"202 in {cuts[49]:.0f} ms, p99 {cuts[98]:.0f} ms"
    print(f"background turns in {sessions} sessions {rate:,.0f}/s; {accepted}")
    return rate


async def median_ms(work: Callable[[], Awaitable[None]], times: int) -> float:
    took = []
    for _ in range(times):
        started = time.perf_counter()
        await work()
        took.append(time.perf_counter() - started)
    return statistics.median(took) * 1000


def write_workflows(project: Path) -> dict[str, str]:
    def steps(count: int, chained: bool) -> list[dict]:
        return [
            {"id": f"s{n}", "agent": "orders", "needs": [f"s{n - 1}"] if n and chained else []}
            for n in range(count)
        ]

    shapes = {"3 steps in a row": steps(3, True), "50 in a row": steps(50, True)}
    shapes["50 at once"] = steps(50, False)
    (project / "workflows").mkdir()
    for number, each in enumerate(shapes.values()):
        text = yaml.safe_dump({"name": f"w{number}", "steps": each})
        (project / f"workflows/w{number}.yaml").write_text(text)
    return {shape: f"w{number}" for number, shape in enumerate(shapes)}


async def measure(
    url: str, count: int, workflows: dict[str, str], database: Callable[[], Path | str]
) -> dict[int, float]:
    """The two sides take turns, so that a change in the machine's speed meets both."""
    async with aiohttp.ClientSession(url) as session:
        client, bare = Client(session), {threads: [] for threads in (1, 8)}
        ours = {sessions: [] for sessions in (count, SESSIONS)}
        await client.one_turn()
        print(f"one turn, until answered: {await median_ms(client.one_turn, 100):.1f} ms")
        for shape, name in workflows.items():
            took = await median_ms(lambda name=name: client.one_run(name), 5)
            print(f"a workflow, {shape}: {took:.0f} ms")
        for _ in range(ROUNDS):
            for threads, rates in bare.items():
                rates.append(await asyncio.to_thread(bare_rate, database(), count // 2, threads))
                print(f"bare DBOS, {threads} at a time {rates[-1]:,.0f}/s")
            for sessions, rates in ours.items():
                rates.append(await throughput(client, count, sessions))
    best = max(map(statistics.median, bare.values()))
    return {sessions: statistics.median(rates) / best for sessions, rates in ours.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--turns", type=int, default=1000)
    parser.add_argument("--postgres", action="store_true", help="in place of SQLite")
    options = parser.parse_args()
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        postgres = options.postgres and stack.enter_context(running(Postgres, durable=True))
        files = (folder / f"bare{number}.db" for number in itertools.count())
        database = postgres.new_database if postgres else files.__next__
        state = {"url": postgres.new_database()} if postgres else {}
        project = write_project(
            folder / "project", stack.enter_context(instant_agent()), state=state
        )
        workflows = write_workflows(project)
        server = stack.enter_context(reach_serve(project))
        ratios = asyncio.run(measure(server.url, options.turns, workflows, database))
    for sessions, ratio in ratios.items():
        print(
            f"in {sessions} sessions: {ratio:.0%} of the best bare rate; the floor is {FLOOR:.0%}"
        )
    raise SystemExit(min(ratios.values()) < FLOOR)


if __name__ == "__main__":
    main()
