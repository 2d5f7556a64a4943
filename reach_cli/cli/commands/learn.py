"""`reach learn`."""

from pathlib import Path
from typing import Annotated

import typer

from reach_cli.cli.log_options import EncodingOption, LogsArgument, SinceOption, open_log
from reach_cli.cli.options import HERE, ConfigOption, Format, FormatOption, ModelOption


def register(app: typer.Typer) -> None:
    app.command()(learn)


def learn(
    logs: LogsArgument = None,
    config: ConfigOption = HERE,
    since: SinceOption = None,
    encoding: EncodingOption = None,
    holdout: Annotated[
        Path | None,
        typer.Option(metavar="LOG", help="Measure on this log, not on fifths of the rows."),
    ] = None,
    limit: Annotated[
        int, typer.Option(min=1, metavar="N", help="The most texts to add; mistakes go first.")
    ] = 2000,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Measure, but write nothing.")] = False,
    model: ModelOption = None,
    format: FormatOption = Format.TEXT,
) -> None:
    """Add labelled rows as examples, unless held-out rows get worse.

    \b
    reach learn sample_logs -c sample_registry --dry-run
    """
    from dataclasses import asdict

    from reach_cli.cli.output import note, show_json
    from reach_cli.cli.views.build import build_progress
    from reach_cli.cli.views.learn import show_trial
    from reach_cli.cli.views.log import show_log_problems
    from reach_cli.config.project import save_files
    from reach_cli.lint.load import load_registry
    from reach_cli.offline.learn.trial import try_learning

    registry = load_registry(config)
    log = open_log(logs, since, registry, encoding=encoding)
    tests = open_log([holdout], None, registry, encoding=encoding) if holdout else None
    with build_progress() as progress:
        trial, edits = try_learning(
            registry, log, limit=limit, holdout=tests, model=model, progress=progress
        )
    for each in filter(None, (log, tests)):
        show_log_problems(each)
    if format is Format.TEXT:
        show_trial(trial)
    written = {} if dry_run or trial.worse else edits
    save_files(registry, written)
    if format is Format.JSON:
        show_json(asdict(trial) | {"skipped": log.skipped, "written": sorted(written)})
    if trial.worse:
        note("failed: the held-out rows would get worse, so nothing was written")
        if (model or registry.settings.routing.semantic.embedding_model) == "none":
            note("help: without a model, an example helps only the messages that share its words")
        note("help: choose the threshold first with `reach replay LOG --write`")
        note("help: look for wrong labels with `reach review`, or measure on more with --holdout")
        raise typer.Exit(1)
    note(f"wrote {', '.join(sorted(written))}" if written else "nothing was written")
