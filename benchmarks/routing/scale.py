"""Registries past the exact solver: what the approximation costs, and how a build grows."""

import multiprocessing
import os
import random
import resource
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from unittest import mock

from benchmarks.datasets import ENGLISH, model_for, registry_from, rows
from benchmarks.routing.accuracy import ours, results_of
from benchmarks.routing.speed import each_alone, seconds
from benchmarks.validate import write_registry
from reach_cli.lint.load import load_registry
from reach_cli.routing.build import build_router, open_encoder
from reach_cli.routing.semantic import exact


def approximation(data: Path) -> Iterator[dict[str, object]]:
    for name in ("clinc150", "banking77", "massive_zh"):
        registry = registry_from(rows(name, "train", data), model_for(name))
        with mock.patch.object(exact, "suits", return_value=False):
            router = build_router(registry, cache=False)
        local = results_of(router, rows(name, "test", data))
        yield {
            "Set": name,
            "Exact": f"{ours(data, name, 'train', model_for(name)).accuracy:.1f}",
            "Nearest examples only": f"{local.accuracy:.1f}",
            "Its calibration error": f"{local.calibration_error:.3f}",
        }


def growth(data: Path) -> Iterator[dict[str, object]]:
    for agents in (250, 1000):
        with multiprocessing.get_context("spawn").Pool(1) as fresh:
            yield fresh.apply(_build, (data, agents))


def _build(data: Path, agents: int) -> dict[str, object]:
    sentences = [row["query"] for row in rows("clinc150", "train", data)]
    with tempfile.TemporaryDirectory() as folder:
        write_registry(Path(folder, "project"), agents, 10, 15, sentences)
        registry = load_registry(Path(folder, "project"))
        encoder = open_encoder(registry, ENGLISH)
        os.environ["REACH_CACHE_DIR"] = folder
        cold = seconds(lambda: build_router(registry, encoder=encoder))
        start = time.perf_counter()
        router = build_router(registry, encoder=encoder)
        warm = time.perf_counter() - start
    queries = random.Random(0).sample(sentences, 600)
    return {
        "Agents, capabilities, examples": f"{agents:,}, {agents * 10:,}, {agents * 150:,}",
        "First build": f"{cold:.0f} s",
        "From the cache": f"{warm:.1f} s",
        "Peak memory": f"{resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20:.1f} GB",
        "One query": f"{each_alone(router, queries[:100]) * 1e3:.1f} ms",
        "Rows/s in batches": f"{500 / seconds(router.score, queries[100:]):.0f}",
    }
