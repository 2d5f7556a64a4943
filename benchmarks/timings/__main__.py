"""Times everything that a user can call, and writes docs/figures/timings.md."""

import argparse
import compileall
import signal
import tempfile
from collections import defaultdict
from contextlib import ExitStack
from http.server import ThreadingHTTPServer
from pathlib import Path

import reach_cli
from benchmarks.datasets import DATA
from benchmarks.timings import offline, page, served, stored
from benchmarks.timings.inputs import Sizes
from benchmarks.timings.world import World
from tests.support.support_desk import outside_world

GROUPS = {
    group.__name__: group
    for group in (
        offline.projects,
        offline.logs,
        stored.cluster,
        stored.store,
        served.messages,
        served.records,
        served.sdk,
        served.console,
        served.edits,
    )
}

# One server stands in for every agent, and `doctor` asks them all at once.
ThreadingHTTPServer.request_queue_size = 1024


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("groups", nargs="*", metavar="GROUP", help=f"of: {', '.join(GROUPS)}")
    parser.add_argument("--data", type=Path, default=DATA)
    options = parser.parse_args()
    if unknown := set(options.groups) - set(GROUPS):
        parser.error(f"no such group: {', '.join(sorted(unknown))}")
    chosen = [group for name, group in GROUPS.items() if name in (options.groups or GROUPS)]
    compileall.compile_dir(Path(reach_cli.__file__).parent, quiet=1)  # as an install does
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that servers and stores go too
    runs = defaultdict(list)
    for factor in (1, 10):
        with ExitStack() as stack:
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
            outside = stack.enter_context(outside_world())
            world = World(folder, Sizes().times(factor), options.data, outside, stack)
            for group in chosen:
                runs[group.__doc__].append(taken := [])
                for timed in group(world):
                    print(f"{factor:>2}x {page.duration(timed.measure.seconds):>8} {timed.what}")
                    taken.append(timed)
    rows = {title: list(map(page.row, *pair)) for title, pair in runs.items()}
    missing = page.write([group.__doc__ for group in GROUPS.values()], rows)
    print(f"Wrote {page.PAGE}. Not timed: {', '.join(missing) or 'nothing'}.")


if __name__ == "__main__":
    main()
