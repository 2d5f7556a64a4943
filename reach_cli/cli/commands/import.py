"""`reach import`."""

from typing import Annotated

import typer

from reach_cli.cli.options import HERE, ConfigOption, Format, FormatOption


def register(app: typer.Typer) -> None:
    app.command("import")(import_files)


def import_files(
    sources: Annotated[
        list[str], typer.Argument(metavar="SOURCE", help="Files, or the URLs of A2A agents.")
    ],
    config: ConfigOption = HERE,
    agent: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Name a card's agent, or put every intent in this one."),
    ] = None,
    mcp_url: Annotated[
        str | None, typer.Option(metavar="URL", help="The MCP server that has the tools.")
    ] = None,
    mcp_command: Annotated[
        str | None, typer.Option(metavar="COMMAND", help="Or the command that starts it.")
    ] = None,
    bind: Annotated[
        list[str] | None,
        typer.Option(
            metavar="ARGUMENT=SOURCE",
            help="Fill this argument of a tool from the turn, as in customer_id=user_id.",
        ),
    ] = None,
    public: Annotated[
        bool, typer.Option("--public", help="Tools with nothing bound are the same for all users.")
    ] = False,
    force: Annotated[bool, typer.Option("--force", help="Overwrite files that exist.")] = False,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="List the files, and write nothing.")
    ] = False,
    format: FormatOption = Format.TEXT,
) -> None:
    """Make agents and tools from files that you already have.

    It takes A2A cards, Rasa NLU data, semantic-router routes, and MCP or OpenAI tool lists.

    \b
    Examples:
      reach import data/nlu.yml routes.json
      reach import http://127.0.0.1:9999 --agent travel_agent
    """
    import shlex

    from reach_cli.cli.views.written import show_written
    from reach_cli.core.errors import Invalid
    from reach_cli.offline.authoring.importing import import_drafts, read_drafts
    from reach_cli.offline.authoring.tool_lists import ToolOptions

    if mcp_url and mcp_command:
        raise Invalid("--mcp-url and --mcp-command name two servers", help="give one of them")
    if not all("=" in pair for pair in bind or ()):
        raise Invalid("--bind takes ARGUMENT=SOURCE", help="as in --bind customer_id=user_id")
    try:
        command = shlex.split(mcp_command or "")
    except ValueError as error:
        raise Invalid(f"--mcp-command cannot be read: {error}") from None
    bound = dict(pair.split("=", 1) for pair in bind or ())
    drafts = read_drafts(sources, agent, ToolOptions(mcp_url, command, bound, public))
    written = import_drafts(drafts, config, force=force, dry_run=dry_run)
    show_written(written, format, "would write" if dry_run else "wrote")
