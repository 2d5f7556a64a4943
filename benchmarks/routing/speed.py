"""Queries a second beside the peer, and what a large rule book costs."""

import json
import os
import random
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from benchmarks.datasets import ENGLISH, Row, registry_from, registry_of, rows
from benchmarks.routing import peer
from reach_cli.config.agent import Agent, Capability
from reach_cli.config.routing import Rule
from reach_cli.offline.logs import Log
from reach_cli.offline.replay.replay import replay_log
from reach_cli.routing.build import build_router
from reach_cli.routing.router import Router

BATCH, SINGLES = 1500, 300


def seconds(work: Callable[..., object], *arguments: object) -> float:
    start = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - start


def each_alone(router: Router, queries: list[str]) -> float:
    return seconds(lambda: [router.route(query) for query in queries]) / len(queries)


def replay_rate(router: Router, labelled: list[Row]) -> float:
    """All of `reach replay` after start-up: reading the log, deciding, and the sweep."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "log.jsonl")
        path.write_text("".join(json.dumps(row) + "\n" for row in labelled))
        return len(labelled) / seconds(replay_log, router, Log([path]))


def unseen_queries(data: Path) -> Iterator[dict[str, object]]:
    test = random.Random(0).sample(rows("clinc150", "test", data), BATCH + SINGLES)
    batch, singles = test[:BATCH], [row["query"] for row in test[BATCH:]]
    job = {"batch": [row["query"] for row in batch], "singles": singles}
    cores = os.cpu_count()
    for split in ("train_10", "train"):
        train = rows("clinc150", split, data)
        peers = [
            peer.ask("speed", train, ENGLISH, threads=threads, blas_threads=blas, **job)
            for threads, blas in ((cores, 1), (1, cores), (1, 1))
        ]
        peer_rate = max(each["rows_a_second"] for each in peers)
        peer_seconds = min(each["query_seconds"] for each in peers)
        router = build_router(registry_from(train, ENGLISH))
        replay_rate(router, train[:50])
        # As many tries as the peer had. A router remembers no query from one to the next.
        rate = max(replay_rate(router, batch) for _ in peers)
        alone = min(each_alone(router, singles) for _ in peers)
        yield {
            "Examples": f"{len(train):,}",
            "Peer, rows/s": f"{peer_rate:,.0f}",
            "Replay, rows/s": f"{rate:,.0f}",
            "Replay ratio": f"**{rate / peer_rate:.1f}x**",
            "Peer, one query": f"{peer_seconds * 1e3:.2f} ms",
            "One query": f"{alone * 1e3:.2f} ms",
            "Query ratio": f"**{peer_seconds / alone:.1f}x**",
        }


def rules(data: Path) -> Iterator[dict[str, object]]:
    """Half of the queries hold a keyword."""
    texts = [row["query"] for row in rows("clinc150", "test", data)]
    smallest = None
    for count in (30, 30_000):
        chance = random.Random(0)
        words = ["".join(chance.choices("abcdefghilmnoprstu", k=8)) for _ in range(count)]
        ids = [f"domain{index // 30}.action{index}" for index in range(count)]
        agents = [
            Agent(name=f"agent{at}", capabilities=[Capability(id=id) for id in ids[at : at + 30]])
            for at in range(0, count, 30)
        ]
        book = [Rule(keywords=[word], capability=id) for word, id in zip(words, ids, strict=True)]
        router = build_router(registry_of(agents, strategy="rules_only", rules=book))
        queries = [
            f"{text} {chance.choice(words)}" if index % 2 else text
            for index, text in enumerate(texts)
        ]
        cost = min(each_alone(router, queries[part::5]) for part in range(5))
        smallest = smallest or cost
        yield {
            "Capabilities and keywords": f"{count:,}",
            "One query": f"{cost * 1e6:.1f} µs",
            "Ratio": f"{cost / smallest:.2f}",
        }
