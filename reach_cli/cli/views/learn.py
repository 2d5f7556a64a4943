"""What learning from a log would add, and what that gains."""

from reach_cli.cli.output import show, show_table
from reach_cli.cli.views.replay import percent
from reach_cli.core.decision import NO_AGENT
from reach_cli.offline.learn.trial import Trial
from reach_cli.offline.replay.tally import FEWEST_ROWS


def show_trial(trial: Trial) -> None:
    figures = [
        (name, f"{side.errors:,}", *map(percent, (side.precision, side.recall, side.f1)))
        for name, side in (("before", trial.before), ("after", trial.after))
    ]
    title = f"On {trial.held_out:,} held-out rows"
    show_table(("", "errors", "precision", "recall", "F1"), figures, title)
    if trial.held_out < FEWEST_ROWS:
        show("So few rows say little either way; measure on a labelled log with --holdout.\n")
    additions = [
        ("(out of scope)" if name == NO_AGENT else name, added.examples, added.exclusions)
        for name, added in trial.added.items()
    ]
    if additions:
        show_table(("agent", "examples", "exclusions"), additions, "To add")
    else:
        show("There is nothing to add.")
    if trial.left_out:
        show("Left out are the rows that")
    for reason, rows in trial.left_out.items():
        show(f"  {reason}: {rows:,}")
