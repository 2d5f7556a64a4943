"""Options that several commands take."""

import os
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer


class Format(StrEnum):
    TEXT = "text"
    JSON = "json"


HERE = Path()


def _in_its_project(context: typer.Context, config: Path) -> Path:
    """Run inside agents/, a command would otherwise pass over reach.yaml's rules and keys."""
    from reach_cli.config.discovery import project_above

    if not config.is_dir() or not (above := project_above(config.resolve())):
        return config
    from reach_cli.cli.output import note

    project, source = Path(os.path.relpath(above)), context.get_parameter_source("config")
    if source and source.name == "DEFAULT":
        note(f"note: using the project in {project}")
        return project
    note(f"note: the settings in {project} are not read; to use them: -c {project}")
    return config


ConfigOption = Annotated[
    Path,
    typer.Option(
        "--config",
        "-c",
        envvar="REACH_CONFIG",
        callback=_in_its_project,
        help="reach.yaml, or its folder.",
    ),
]
FormatOption = Annotated[Format, typer.Option("--format", help="How to print the result.")]
ModelOption = Annotated[
    str | None,
    typer.Option("--model", help="The encoder, in place of the file's: hub name, folder or none."),
]
DbOption = Annotated[
    Path | None, typer.Option("--db", help="A SQLite store, in place of the project's own.")
]
