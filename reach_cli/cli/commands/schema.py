"""`reach schema`."""

from enum import StrEnum
from typing import Annotated

import typer


class Kind(StrEnum):
    AGENT = "agent"
    SETTINGS = "settings"
    TOOL = "tool"
    WORKFLOW = "workflow"
    SCENARIO = "scenario"


def register(app: typer.Typer) -> None:
    app.command()(schema)


def schema(
    kind: Annotated[
        Kind, typer.Argument(help="The kind of file; `settings` is reach.yaml.")
    ] = Kind.AGENT,
) -> None:
    """Print a JSON Schema, for completion and checks in an editor.

    \b
    Example:
      reach schema agent > agent.schema.json
    """
    from reach_cli.cli.output import show_json
    from reach_cli.config.schema import FILE_KINDS, json_schema

    show_json(json_schema(FILE_KINDS[kind]))
