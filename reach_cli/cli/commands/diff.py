"""`reach diff`."""

from enum import StrEnum
from typing import Annotated

import typer

from reach_cli.cli.log_options import (
    EncodingOption,
    LogsArgument,
    SinceOption,
    open_log,
    share_option,
)
from reach_cli.cli.options import HERE, ConfigOption, ModelOption


class DiffFormat(StrEnum):
    TEXT = "text"
    JSON = "json"
    MARKDOWN = "markdown"


def register(app: typer.Typer) -> None:
    app.command()(diff)


def diff(
    logs: LogsArgument = None,
    base: Annotated[
        str, typer.Option(metavar="PATH_OR_GIT_REF", help="The registry to compare against.")
    ] = "HEAD",
    config: ConfigOption = HERE,
    since: SinceOption = None,
    encoding: EncodingOption = None,
    max_broken: Annotated[
        int | None, typer.Option(min=0, metavar="N", help="Exit 1 if more rows break.")
    ] = None,
    max_drop: Annotated[
        float | None, share_option("Exit 1 if any agent's precision or recall falls by more.")
    ] = None,
    max_lost: Annotated[
        float | None, share_option("Exit 1 if any agent loses more of its traffic.")
    ] = None,
    model: ModelOption = None,
    format: Annotated[DiffFormat, typer.Option(help="How to print the result.")] = DiffFormat.TEXT,
) -> None:
    """Show what your edits do to a log's traffic, line by line.

    \b
    reach diff sample_logs -c sample_registry --base HEAD --max-drop 2%
    """
    from dataclasses import asdict

    from reach_cli.cli.output import note, show, show_json
    from reach_cli.cli.views.build import build_progress
    from reach_cli.cli.views.diff import as_markdown, show_diff
    from reach_cli.cli.views.log import reading
    from reach_cli.lint.load import load_registry
    from reach_cli.offline.diff.base import load_base
    from reach_cli.offline.diff.compare import build_both, compare
    from reach_cli.offline.diff.gates import Gates

    head, before = load_registry(config), load_base(base, config)
    log = open_log(logs, since, head, before, encoding=encoding)
    with build_progress() as progress:
        routers = build_both(before, head, model, progress)
    with reading(log):
        result = compare(*routers, log)
    failures = list(Gates(max_broken, max_drop, max_lost).failures(result))
    if format is DiffFormat.JSON:
        show_json({"base": base, "skipped": log.skipped, "failures": failures} | asdict(result))
    elif format is DiffFormat.MARKDOWN:
        show(as_markdown(result, base, log.skipped, failures))
    else:
        show_diff(result, base)
    for failure in failures:
        note(f"failed: {failure}")
    if failures:
        raise typer.Exit(1)
