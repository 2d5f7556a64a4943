"""`reach review`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from reach_cli.cli.log_options import (
    EncodingOption,
    LogsArgument,
    SinceOption,
    file_option,
    open_log,
)
from reach_cli.cli.options import HERE, ConfigOption, Format, FormatOption, ModelOption
from reach_cli.core.errors import ReachError


def register(app: typer.Typer) -> None:
    app.command()(review)


def review(
    logs: LogsArgument = None,
    config: ConfigOption = HERE,
    since: SinceOption = None,
    encoding: EncodingOption = None,
    limit: Annotated[
        int, typer.Option("--limit", "-n", min=1, max=5000, metavar="N", help="How many rows.")
    ] = 30,
    interactive: Annotated[
        bool, typer.Option("--interactive", "-i", help="Label the rows by keypress.")
    ] = False,
    labels: Annotated[
        Path | None, file_option("Where -i keeps labels; .reach/labels.jsonl by default.")
    ] = None,
    csv: Annotated[Path | None, file_option("Write the rows to label in a spreadsheet.")] = None,
    model: ModelOption = None,
    format: FormatOption = Format.TEXT,
) -> None:
    """Show the rows most worth labelling, and themes in refusals.

    \b
    reach review sample_logs -c sample_registry --csv to_label.csv
    """
    from reach_cli.cli.output import note, show_json
    from reach_cli.cli.views.build import build_progress
    from reach_cli.cli.views.labelling import take_labels
    from reach_cli.cli.views.log import reading
    from reach_cli.cli.views.review import as_json, show_review
    from reach_cli.lint.load import load_registry
    from reach_cli.offline.logs import Log
    from reach_cli.offline.review.review import review_log
    from reach_cli.offline.review.sheet import LABELS_FILE, write_sheet
    from reach_cli.routing.build import build_router

    if interactive and not sys.stdin.isatty():
        raise ReachError("--interactive needs a terminal", help="label with --csv FILE instead")
    if csv and csv.is_file():
        raise ReachError(f"{csv} exists, and may hold labels", help="name a new file")
    registry = load_registry(config)
    log, labels = (
        open_log(logs, since, registry, encoding=encoding),
        labels or registry.root / LABELS_FILE,
    )
    earlier = Log([labels]) if labels.exists() and labels.stat().st_size else ()
    with build_progress() as progress:
        router = build_router(registry, model=model, progress=progress)
    with reading(log):
        found = review_log(router, log, limit, (r.query for r in earlier if r.expected_agent))
    if csv:
        write_sheet(csv, found.items)
    if format is Format.JSON:
        show_json(as_json(found) | {"skipped": log.skipped})
    elif interactive and found.items:
        take_labels(found.items, router, labels)
    else:
        show_review(found)
    if csv:
        note(f"wrote {csv}; fill in expected_agent, then: reach learn {csv}")
    elif found.items and not interactive:
        note("label them by keypress with -i, or in a spreadsheet with --csv FILE")
