"""Whole commands beside `import semantic_router`, with bytecode compiled and caches warm."""

import compileall
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import reach_cli
from benchmarks.datasets import rows
from benchmarks.routing import peer
from benchmarks.routing.speed import seconds
from benchmarks.validate import write_registry

SAMPLE = Path(__file__).resolve().parents[2] / "sample_registry"
RUNS = 5


def quickest(command: list[object]) -> float:
    def run() -> None:
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)

    return min(seconds(run) for _ in range(1 + RUNS))


def commands(data: Path) -> Iterator[dict[str, object]]:
    compileall.compile_dir(Path(reach_cli.__file__).parent, quiet=1)
    reach = [sys.executable, "-m", "reach_cli"]
    with tempfile.TemporaryDirectory() as folder:
        sentences = [row["query"] for row in rows("clinc150", "train", data)]
        write_registry(Path(folder), 30, 3, 10, sentences)
        timed = {
            "`import semantic_router`": [peer.python(), "-c", "import semantic_router"],
            "`reach --help`": [*reach, "--help"],
            "`reach validate`, 30 agents and 900 examples": [*reach, "validate", folder],
            "`reach route`, default model": [*reach, "route", "my box never came", "-c", SAMPLE],
        }
        baseline = None
        for title, command in timed.items():
            took = quickest(command)
            baseline = baseline or took
            yield {"Command": title, "Seconds": f"{took:.2f}", "Share": f"{took / baseline:.2f}"}
