"""`reach init`."""

from pathlib import Path
from typing import Annotated

import typer

from reach_cli.cli.log_options import EncodingOption
from reach_cli.cli.options import HERE, Format, FormatOption


def register(app: typer.Typer) -> None:
    app.command()(init)


def init(
    folder: Annotated[Path, typer.Argument(help="Where the project goes.")] = HERE,
    from_log: Annotated[
        list[Path] | None,
        typer.Option("--from-log", metavar="LOG", help="Make the agents from a labelled log."),
    ] = None,
    max_examples: Annotated[
        int, typer.Option(min=1, metavar="N", help="The most that one label takes from the log.")
    ] = 1000,
    encoding: EncodingOption = None,
    force: Annotated[bool, typer.Option("--force", help="Overwrite files that exist.")] = False,
    format: FormatOption = Format.TEXT,
) -> None:
    """Start a project: settings, agents and a CI workflow.

    \b
    Examples:
      reach init shop
      reach init shop --from-log sample_logs
    """
    import shlex

    from reach_cli.cli.output import note
    from reach_cli.cli.views.written import show_written
    from reach_cli.offline.authoring.starter import start_project

    drafts = None
    if from_log:
        from reach_cli.cli.views.log import show_log_problems
        from reach_cli.offline.authoring.from_log import drafts_from_log
        from reach_cli.offline.logs import Log

        log = Log(from_log, encoding=encoding)
        try:
            drafts = drafts_from_log(log, max_examples)
        finally:
            show_log_problems(log)
    show_written(start_project(folder, drafts, force=force), format)
    enter = "" if folder == HERE else f"cd {shlex.quote(str(folder))} && "
    note(f"next: {enter}reach validate && reach replay {'ANOTHER_LOG' if from_log else 'logs'}")
