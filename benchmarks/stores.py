"""Postgres, Redis, workers and spans, each beside plain SQLite in the same run.

python -m benchmarks.stores
"""

import argparse
import os
import statistics
import tempfile
from collections import defaultdict
from pathlib import Path
from typing import Any

from benchmarks.gateway import CHAT, RULED, write_project
from benchmarks.load import Load, instant_agent, reach_serve, wrk
from tests.support.databases import Postgres, Redis, running

_STORED_BYTES = "SELECT pg_total_relation_size('turns') + pg_total_relation_size('sessions')"


def cpu_seconds(pid: int) -> float:
    """Of a process and its living children."""
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    own = sum(map(int, fields[11:15])) / os.sysconf("SC_CLK_TCK")
    return own + sum(cpu_seconds(int(child)) for child in children)


def measure(
    name: str, agent: str, servers: dict[str, Any], seconds: int, workers: int = 1, **settings: Any
) -> Load:
    with (
        tempfile.TemporaryDirectory() as folder,
        reach_serve(write_project(Path(folder), agent, **settings), "--workers", workers) as reach,
    ):
        pids = {part: server.process.pid for part, server in {"reach": reach, **servers}.items()}
        warm = wrk(reach.url + CHAT, [RULED], 1)
        before = {part: cpu_seconds(pid) for part, pid in pids.items()}
        load = wrk(reach.url + CHAT, [RULED], seconds)
        used = {part: cpu_seconds(pid) - before[part] for part, pid in pids.items()}
        alone = wrk(reach.url + CHAT, [RULED], 1, connections=1)
        costs = [f"{part} {cpu / load.requests * 1e6:.0f} µs" for part, cpu in used.items()]
        notes = [f"one at a time {alone.median_ms:.1f} ms"]
        notes += [f"{reach.memory_mib():.0f} MiB"] if workers == 1 else []
    if state := settings.get("state"):
        [[size]] = servers["Postgres"].execute(_STORED_BYTES, state["url"])
        notes.append(f"{size / (warm.requests + load.requests + alone.requests):,.0f} B a turn")
    print(f"{name:<20}{load}\n{'':<22}CPU a turn: {', '.join(costs)}; {'; '.join(notes)}")
    return load


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=int, default=4)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    ratios = defaultdict(list)
    with (
        instant_agent() as agent,
        running(Postgres, durable=True) as postgres,
        running(Redis) as redis,
    ):
        servers = {"Postgres": postgres, "Redis": redis}
        for _ in range(options.rounds):
            setups = {
                "Postgres": {"state": {"url": postgres.new_database()}},
                "Postgres and Redis": {
                    "state": {"url": postgres.new_database(), "redis_url": redis.url},
                    "safety": {"caller_rate_limit": "100000/s"},
                },
                "Postgres, 2 workers": {"state": {"url": postgres.new_database()}, "workers": 2},
                "SQLite with spans": {"observability": {"otlp": {"endpoint": agent}}},
            }
            sqlite = measure("SQLite", agent, {}, options.seconds)
            for name, settings in setups.items():
                load = measure(name, agent, servers, options.seconds, **settings)
                ratios[name].append(load.rate / sqlite.rate)
    for name, each in ratios.items():
        print(f"{name}: {statistics.median(each):.0%} of SQLite ({min(each):.0%}-{max(each):.0%})")


if __name__ == "__main__":
    main()
