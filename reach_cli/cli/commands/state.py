"""`reach state`."""

from pathlib import Path
from typing import Annotated

import typer

from reach_cli.cli.options import HERE, ConfigOption, Format, FormatOption


def register(app: typer.Typer) -> None:
    group = typer.Typer(no_args_is_help=True)
    group.callback()(state)
    group.command()(copy)
    app.add_typer(group, name="state")


def state() -> None:
    """Move the store from SQLite to Postgres.

    \b
    Example:
      reach state copy
    """


def copy(
    config: ConfigOption = HERE,
    db: Annotated[
        Path | None, typer.Option("--db", help="The SQLite store, if not .reach/state.db.")
    ] = None,
    output: FormatOption = Format.TEXT,
) -> None:
    """Copy the SQLite store into the empty database at state.url.

    All of it is copied or none, and the file stays. Stop the server first; unfinished work goes
    on when one starts on Postgres.

    \b
    Example:
      reach state copy -c my_project
    """
    from reach_cli.cli.event_loop import run_async
    from reach_cli.cli.output import show, show_json, show_table
    from reach_cli.config.project import project_root, read_settings
    from reach_cli.offline.moving import copy_to_postgres

    counts = run_async(copy_to_postgres(project_root(config), read_settings(config), db))
    if output is Format.JSON:
        show_json({"copied": counts})
        return
    if filled := [(name, f"{rows:,}") for name, rows in counts.items() if rows]:
        show_table(("table", "rows"), filled)
    show(f"Copied {sum(counts.values()):,} rows. `reach serve` goes on from there.")
