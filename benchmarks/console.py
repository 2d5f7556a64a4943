"""How long the console's calls take on a large SQLite store.

The sample's log is served once, and its turns are then copied at random over seven days.
"""

import argparse
import json
import random
import sqlite3
import statistics
import tempfile
import time
from contextlib import closing
from pathlib import Path

import httpx

from benchmarks.load import reach_serve

REPO = Path(__file__).parents[1]
WEEK = 7 * 86400


def multiply(db: Path, turns: int) -> None:
    with closing(sqlite3.connect(db, timeout=30)) as store:
        store.row_factory = sqlite3.Row
        real, now = [dict(row) for row in store.execute("SELECT * FROM turns")], time.time()
        insert = f"INSERT INTO turns VALUES ({', '.join(f':{name}' for name in real[0])})"
        for number, row in enumerate(random.Random(0).choices(real, k=turns)):
            at, name = now - WEEK * (1 - number / turns), f"{number:032x}"
            times = {"created_at": at, "finished_at": at + 1}
            store.execute(insert, row | times | {"turn_id": name, "trace_id": name})
            if number % 1000 == 0:
                store.commit()
        store.commit()


def measure(api: httpx.Client) -> None:
    example = {"field": "examples", "agent": "order_agent", "add": ["any news of my box?"]}
    edits = {"version": api.get("routing").json()["version"], "texts": [example]}
    calls = {
        "Overview, 24 hours": ("traffic", None),
        "Overview, 7 days": ("traffic?step=21600&periods=28", None),
        "`/v1/stats`, 7 days": ("stats", None),
        "Traces, first page": ("traces?limit=50", None),
        "Traces, words that no message holds": ("traces?text=zzzz", None),
        "Playground": ("explain", {"query": "any news of my box?"}),
        "Check before saving": ("routing/preview", edits),
    }
    for name, (path, body) in calls.items():
        answers = [api.request("POST" if body else "GET", path, json=body) for _ in range(3)]
        seconds = [answer.raise_for_status().elapsed.total_seconds() for answer in answers]
        print(f"| {name} | {statistics.median(seconds) * 1000:,.0f} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--turns", type=int, default=100_000)
    turns = parser.parse_args().turns
    with tempfile.TemporaryDirectory() as folder:
        db = Path(folder, "state.db")
        with (
            reach_serve(REPO / "sample_registry", "--demo", "--db", db) as server,
            httpx.Client(base_url=f"{server.url}/v1/", timeout=120) as api,
        ):
            for line in (REPO / "sample_logs/queries.jsonl").read_text("utf-8").splitlines():
                api.post("agent/chat", json={"message": json.loads(line)["query"]})
            multiply(db, turns)
            measure(api)


if __name__ == "__main__":
    main()
