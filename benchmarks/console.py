"""How long the console's calls take on a large SQLite store.

The sample's log is served once, and its turns are then copied at random over seven days.
`--screenshot docs/console.png` takes the manual's picture of that traffic instead.
"""

import argparse
import json
import math
import random
import shutil
import sqlite3
import statistics
import tempfile
import time
from contextlib import closing
from pathlib import Path

import httpx
import yaml

from benchmarks.load import reach_serve

REPO = Path(__file__).parents[1]
WEEK = 7 * 86400
KEY = "key-of-the-support-desk"


def multiply(db: Path, turns: int, *, quiet_nights: bool = False) -> None:
    with closing(sqlite3.connect(db, timeout=30)) as store:
        store.row_factory = sqlite3.Row
        real, now = [dict(row) for row in store.execute("SELECT * FROM turns")], time.time()
        insert = f"INSERT INTO turns VALUES ({', '.join(f':{name}' for name in real[0])})"
        for number, row in enumerate(random.Random(0).choices(real, k=turns)):
            at, name = now - WEEK * (1 - number / turns), f"{number:032x}"
            if quiet_nights and random.random() < 0.45 * (1 + math.cos(at / 86400 * math.tau)):
                continue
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


def take_screenshot(url: str, path: Path) -> None:
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(locale="en-US", viewport={"width": 1280, "height": 880})
        page.goto(f"{url}/console")
        page.locator("input[type=password]").fill(KEY)
        page.keyboard.press("Enter")
        page.get_by_role("link", name="order_agent").wait_for()
        page.screenshot(path=path)


def sample_with_a_key(folder: str) -> Path:
    root = Path(folder, "project")
    shutil.copytree(REPO / "sample_registry", root, ignore=shutil.ignore_patterns(".reach"))
    settings = yaml.safe_load((root / "reach.yaml").read_text("utf-8"))
    settings["server"] = {"api_keys": [{"key": KEY, "name": "support desk", "role": "admin"}]}
    (root / "reach.yaml").write_text(yaml.safe_dump(settings), "utf-8")
    return root


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--turns", type=int, default=100_000)
    parser.add_argument("--screenshot", type=Path)
    options, headers = parser.parse_args(), {"authorization": f"Bearer {KEY}"}
    with tempfile.TemporaryDirectory() as folder:
        db = Path(folder, "state.db")
        with (
            reach_serve(sample_with_a_key(folder), "--demo", "--db", db) as server,
            httpx.Client(base_url=f"{server.url}/v1/", headers=headers, timeout=120) as api,
        ):
            for line in (REPO / "sample_logs/queries.jsonl").read_text("utf-8").splitlines():
                api.post("agent/chat", json={"message": json.loads(line)["query"]})
            multiply(db, options.turns, quiet_nights=bool(options.screenshot))
            if options.screenshot:
                take_screenshot(server.url, options.screenshot)
            else:
                measure(api)


if __name__ == "__main__":
    main()
