from typing import Annotated

import typer

from reach_cli.cli.options import HERE, ConfigOption, Format, FormatOption


def register_webhooks(
    names: Annotated[
        list[str] | None,
        typer.Argument(metavar="NAME", help="All channels when absent.", show_default=False),
    ] = None,
    url: Annotated[
        str | None, typer.Option(help="Where the platforms reach this server, without /webhook.")
    ] = None,
    config: ConfigOption = HERE,
    output: FormatOption = Format.TEXT,
) -> None:
    """Set each platform's webhook, or say what to paste there.

    Exits 1 if a platform refuses.

    \b
    Example:
      reach channels register --url https://reach.example.com
    """
    import asyncio
    from textwrap import indent

    from reach_cli.cli.output import show, show_json
    from reach_cli.config.project import read_settings
    from reach_cli.offline.registering import register_channels

    results = asyncio.run(register_channels(read_settings(config), names or (), url))
    if output is Format.JSON:
        show_json({"channels": results})
    else:
        show("\n\n".join(f"{it.name} ({it.type})\n{indent(it.outcome, '  ')}" for it in results))
    if not all(result.ok for result in results):
        raise typer.Exit(1)


def register(app: typer.Typer) -> None:
    group = typer.Typer(help="Connect the chat platforms.")
    group.command("register")(register_webhooks)
    app.add_typer(group, name="channels", no_args_is_help=True)
