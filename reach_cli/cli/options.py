"""Options that several commands take."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer


class Format(StrEnum):
    TEXT = "text"
    JSON = "json"


HERE = Path()

ConfigOption = Annotated[
    Path,
    typer.Option("--config", "-c", envvar="REACH_CONFIG", help="reach.yaml, or its folder."),
]
FormatOption = Annotated[Format, typer.Option("--format", help="How to print the result.")]
ModelOption = Annotated[
    str | None,
    typer.Option("--model", help="The encoder, in place of the file's: hub name, folder or none."),
]
DbOption = Annotated[
    Path | None, typer.Option("--db", help="A SQLite store, in place of the project's own.")
]
