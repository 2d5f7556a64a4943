"""Progress through a log, and what was wrong with it or assumed about it."""

import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext

from reach_cli.cli.output import console, note, one_line
from reach_cli.offline.logs import Log


def show_log_problems(log: Log) -> None:
    for remark in log.remarks:
        note(f"note: {one_line(remark, 300)}")
    for problem in log.problems:
        first, *others = problem.places
        verdict = "skipped" if problem.skipped else "note"
        note(f"{verdict}: {first}: {one_line(problem.message, 300)}")
        if others:
            unlisted = problem.rows - len(problem.places)
            note(f"  also {', '.join(others)}" + (f" and {unlisted:,} more" if unlisted else ""))
    if log.skipped:
        note(f"{log.skipped:,} {'row was' if log.skipped == 1 else 'rows were'} skipped")


@contextmanager
def reading(log: Log) -> Iterator[None]:
    """Shows a progress bar in a terminal while the log is read, and then its problems."""
    with _bar(log) if sys.stderr.isatty() else nullcontext():
        yield
    show_log_problems(log)


def _bar(log: Log) -> AbstractContextManager[object]:
    from rich.live import Live
    from rich.progress import BarColumn, Progress, TimeRemainingColumn

    bar = Progress("Routing", BarColumn(), "{task.completed:,} rows", TimeRemainingColumn())
    task = bar.add_task("", total=None)

    def draw() -> Progress:
        total = log.expected_rows if log.expected_rows >= log.rows_read else None
        bar.update(task, completed=log.rows_read, total=total or None)
        return bar

    return Live(console=console(stderr=True), transient=True, get_renderable=draw)
