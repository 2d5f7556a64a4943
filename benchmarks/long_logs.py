"""Time and peak memory of `reach replay` on 100,000 rows and on a million."""

import argparse
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks.datasets import DATA, Row, rows

KINDS = ("repeated", "distinct", "conversations")
TURNS = 4


def log_rows(source: list[Row], kind: str, count: int) -> Iterator[Row]:
    chance = random.Random(0)
    for number in range(count):
        row = chance.choice(source)
        if kind == "distinct":
            row = row | {"query": f"{row['query']} {number}"}
        yield row | {"session_id": str(number // TURNS)} if kind == "conversations" else row


def run(*arguments: object) -> tuple[float, float]:
    """Seconds and peak megabytes of one command."""
    command = [sys.executable, "-m", "reach_cli", *map(str, arguments)]
    started = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"failed: {' '.join(command)}")
    return time.perf_counter() - started, usage.ru_maxrss / 1024


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kinds", nargs="*", default=KINDS)
    parser.add_argument("--rows", type=int, nargs="+", default=[100_000, 1_000_000])
    parser.add_argument("--data", type=Path, default=DATA)
    options = parser.parse_args()
    source = rows("clinc150", "test", options.data)
    with tempfile.TemporaryDirectory() as folder:
        project, log = Path(folder, "project"), Path(folder, "log.jsonl")
        examples = options.data / "clinc150" / "train_10.jsonl"
        run("init", project, "--from-log", examples)
        run("route", "warm the cache", "-c", project, "--model", "none")
        print("| Log | Rows | Seconds | Rows a second | Peak MB |\n|---|--:|--:|--:|--:|")
        for kind in options.kinds:
            for count in options.rows:
                with log.open("w", encoding="utf-8") as stream:
                    stream.writelines(
                        f"{json.dumps(row)}\n" for row in log_rows(source, kind, count)
                    )
                seconds, peak = run("replay", log, "-c", project, "--model", "none")
                print(
                    f"| {kind} | {count:,} | {seconds:.1f} | {count / seconds:,.0f} | {peak:.0f} |"
                )


if __name__ == "__main__":
    main()
