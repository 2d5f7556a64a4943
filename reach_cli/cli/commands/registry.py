"""`reach registry`."""

from pathlib import Path
from typing import Annotated

import typer

from reach_cli.cli.options import HERE, ConfigOption, DbOption, Format, FormatOption

WaitOption = Annotated[
    float, typer.Option(min=0, metavar="SECONDS", help="How long to wait for the replicas.")
]


def register(app: typer.Typer) -> None:
    group = typer.Typer(no_args_is_help=True)
    group.callback()(registry)
    for command in (push, pull, history, rollback):
        group.command()(command)
    app.add_typer(group, name="registry")


def registry() -> None:
    """Push, pull and roll back the registry that replicas follow.

    \b
    Example:
      reach registry push -m "Add the returns agent"
    """


def push(
    config: ConfigOption = HERE,
    message: Annotated[str, typer.Option("--message", "-m", help="Shown in the history.")] = "",
    force: Annotated[bool, typer.Option("--force", help="Undo edits from the console.")] = False,
    wait: WaitOption = 60,
    db: DbOption = None,
    output: FormatOption = Format.TEXT,
) -> None:
    """Validate the project and have every replica serve it.

    Exits 1 if a running replica refuses it or does not change over in time.

    \b
    Example:
      reach registry push -m "Raise the canary to 50%"
    """
    from reach_cli.cli.event_loop import run_async
    from reach_cli.cli.views.registry import show_rollout
    from reach_cli.lint.load import load_registry
    from reach_cli.offline.remote import publishing

    local = load_registry(config)
    rollout = run_async(publishing.push(local, db, message, force=force, wait=wait))
    show_rollout(rollout, output, is_followed=local.settings.registry.remote)


def pull(
    number: Annotated[int | None, typer.Argument(min=1, help="By default the newest.")] = None,
    config: ConfigOption = HERE,
    to: Annotated[
        Path | None, typer.Option(file_okay=False, help="A folder, in place of the project's.")
    ] = None,
    force: Annotated[bool, typer.Option("--force", help="Overwrite unpushed changes.")] = False,
    db: DbOption = None,
    output: FormatOption = Format.TEXT,
) -> None:
    """Write a stored version into the project folder.

    \b
    Example:
      reach registry pull 12 --to /tmp/version-12
    """
    from reach_cli.cli.event_loop import run_async
    from reach_cli.cli.output import show, show_json
    from reach_cli.offline.remote import pulling

    version, changed = run_async(pulling.pull(config, db, number, to, force=force))
    if output is Format.JSON:
        show_json({"number": version.number, "changed": changed})
    elif changed:
        show("\n  ".join([f"Pulled version {version.number}, which changed:", *changed]))
    else:
        show(f"The files are those of version {version.number} already.")


def history(
    config: ConfigOption = HERE,
    limit: Annotated[int, typer.Option(min=1, help="How many versions to list.")] = 20,
    db: DbOption = None,
    output: FormatOption = Format.TEXT,
) -> None:
    """List the versions, newest first, and what each changed.

    \b
    Example:
      reach registry history --limit 5
    """
    from reach_cli.cli.event_loop import run_async
    from reach_cli.cli.views.registry import show_history
    from reach_cli.offline.remote import publishing

    show_history(run_async(publishing.history(config, db, limit)), output)


def rollback(
    number: Annotated[
        int | None, typer.Argument(min=1, help="By default the one before the newest.")
    ] = None,
    config: ConfigOption = HERE,
    wait: WaitOption = 60,
    db: DbOption = None,
    output: FormatOption = Format.TEXT,
) -> None:
    """Serve an earlier version again, under a new number.

    \b
    Example:
      reach registry rollback 12
    """
    from reach_cli.cli.event_loop import run_async
    from reach_cli.cli.views.registry import show_rollout
    from reach_cli.config.project import read_settings
    from reach_cli.offline.remote import publishing

    rollout = run_async(publishing.roll_back(config, db, number, wait=wait))
    show_rollout(rollout, output, is_followed=read_settings(config).registry.remote)
