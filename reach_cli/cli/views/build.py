"""Progress while a router is built. A router that comes from the cache shows nothing."""

import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING

from reach_cli.cli.output import console, note
from reach_cli.routing.progress import Progress

if TYPE_CHECKING:
    from rich.progress import Progress as Bar


@contextmanager
def build_progress() -> Iterator[Progress]:
    bars: list[Bar] = []

    def report(step: str, done: int, total: int) -> None:
        if not total:
            note(step)
        elif sys.stderr.isatty():
            if not bars:
                from rich.progress import Progress as Bar

                bars.append(stack.enter_context(Bar(console=console(stderr=True), transient=True)))
                bars[0].add_task(step)
            bars[0].update(bars[0].task_ids[0], description=step, completed=done, total=total)

    with ExitStack() as stack:
        yield report
