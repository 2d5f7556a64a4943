"""Versions of the remote registry, and how the replicas took one."""

from collections.abc import Sequence
from dataclasses import asdict
from datetime import datetime

import typer

from reach_cli.cli.options import Format
from reach_cli.cli.output import note, show, show_json, show_table
from reach_cli.offline.remote.publishing import Change, Rollout

_PATHS_LISTED = 3


def show_rollout(rollout: Rollout, output: Format, *, is_followed: bool) -> None:
    """Exits 1 unless every running replica serves the version."""
    number, replicas = rollout.number, rollout.replicas
    behind = [each for each in replicas if each.refusal or each.number < number]
    if output is Format.JSON:
        show_json(rollout)
    else:
        if rollout.changed:
            show(f"Stored version {number}: {_paths(rollout.changed)}.")
        else:
            show(f"Nothing has changed; version {number} is the newest.")
        if replicas:
            show(f"Replicas serving it: {len(replicas) - len(behind)} of {len(replicas)}.")
    if not replicas:
        cure = "" if is_followed else " A server follows it once `registry.remote` is true."
        note(f"No running server follows the remote registry.{cure}")
    for replica in behind:
        why = replica.refusal if replica.number >= number else "it has not changed over yet"
        note(f"{replica.host} serves an earlier version: {why}")
    if behind:
        raise typer.Exit(1)


def show_history(changes: Sequence[Change], output: Format) -> None:
    if output is Format.JSON:
        show_json({"versions": [asdict(change) for change in changes]})
    elif not changes:
        show("The store holds no registry yet. To put one there: reach registry push")
    else:
        rows = (
            (
                change.number,
                f"{datetime.fromtimestamp(change.created_at):%Y-%m-%d %H:%M}",
                change.origin,
                change.author,
                change.note,
                _paths(change.changed),
            )
            for change in changes
        )
        show_table(("version", "when", "how", "who", "note", "changed"), rows)


def _paths(paths: Sequence[str]) -> str:
    more = len(paths) - _PATHS_LISTED
    return ", ".join(paths[:_PATHS_LISTED]) + (f" and {more:,} more" if more > 0 else "")
