"""`reach validate`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from reach_cli.cli.options import HERE, ConfigOption


class FindingsFormat(StrEnum):
    TEXT = "text"
    JSON = "json"
    GITHUB = "github"
    SARIF = "sarif"


def register(app: typer.Typer) -> None:
    app.command()(validate)


def validate(
    paths: Annotated[
        list[Path] | None,
        typer.Argument(metavar="PATH", help="Projects, or files and folders within one."),
    ] = None,
    config: ConfigOption = HERE,
    strict: Annotated[bool, typer.Option("--strict", help="Fail on warnings too.")] = False,
    format: Annotated[
        FindingsFormat, typer.Option("--format", help="How to print the findings.")
    ] = FindingsFormat.TEXT,
) -> None:
    """Check a project's files, and report every problem.

    It loads no model and needs no network or secret. The exit code is 1 if there is an error.

    \b
    Example:
      reach validate sample_registry --strict
    """
    from reach_cli.cli.output import show, show_json
    from reach_cli.core.diagnostic import Severity
    from reach_cli.lint.report import check_paths

    report = check_paths(paths or (), config)
    if format is FindingsFormat.TEXT:
        from reach_cli.cli.views.diagnostics import show_report

        show_report(report)
    else:
        from reach_cli.cli.views.diagnostics_for_ci import as_annotations, as_json, as_sarif

        if format is FindingsFormat.GITHUB:
            for line in as_annotations(report.diagnostics):
                show(line)
        else:
            show_json((as_json if format is FindingsFormat.JSON else as_sarif)(report.diagnostics))
    if report.count(Severity.ERROR) or (strict and report.diagnostics):
        raise typer.Exit(1)
