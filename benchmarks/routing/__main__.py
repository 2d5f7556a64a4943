"""Measures the router beside semantic-router, which is installed into an environment of its own."""

import argparse
import os
from pathlib import Path

# As the `reach` command sets it, and before numpy loads.
os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")

from benchmarks.datasets import DATA
from benchmarks.routing import accuracy, scale, speed, startup

PARTS = {
    "accuracy": accuracy.capabilities,
    "refusal": accuracy.refusal,
    "sessions": accuracy.sessions,
    "speed": speed.unseen_queries,
    "rules": speed.rules,
    "startup": startup.commands,
    "approximation": scale.approximation,
    "scale": scale.growth,
}

parser = argparse.ArgumentParser(prog="python -m benchmarks.routing", description=__doc__)
parser.add_argument("parts", nargs="*", metavar="PART", help=f"{', '.join(PARTS)}; default: all")
parser.add_argument("--data", type=Path, default=DATA)
arguments = parser.parse_args()
if unknown := set(arguments.parts) - set(PARTS):
    parser.error(f"no such part: {', '.join(unknown)}")
for part in arguments.parts or PARTS:
    print(f"\n## {part}\n")
    for index, row in enumerate(PARTS[part](arguments.data)):
        if not index:
            print(f"| {' | '.join(row)} |\n|---|{'--:|' * (len(row) - 1)}")
        print(f"| {' | '.join(map(str, row.values()))} |", flush=True)
