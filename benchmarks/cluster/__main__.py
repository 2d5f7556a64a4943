"""python -m benchmarks.cluster [--short] [--users N]"""

import argparse
import asyncio
import sys

from benchmarks.cluster.drill import Drill, run_drill


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--short", action="store_true")
    parser.add_argument("--users", type=int, default=60)
    options = parser.parse_args()
    damage = Drill.in_short if options.short else Drill.in_full
    phases, found = asyncio.run(run_drill(damage, options.users))
    for phase in phases:
        print(
            f"{phase.name:<28}{phase.seconds:5.1f} s {phase.turns_a_second:5.0f} turns/s"
            f"   limited agent at {phase.share_of_limit:.1%} of its limit"
        )
    print(f"{found.turns.total():,} turns acknowledged: {dict(found.turns)}")
    print(f"{found.actions.total():,} actions: {dict(found.actions)}")
    for fault, count in found.faults.items():
        print(f"{count:5} {fault}")
    sys.exit(any(found.faults.values()))


main()
