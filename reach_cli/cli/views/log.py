"""What was wrong with a log, or assumed about it."""

from reach_cli.cli.output import note, one_line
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
