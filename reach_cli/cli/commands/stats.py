from typing import Annotated, Literal

import typer

from reach_cli.cli.options import HERE, ConfigOption, DbOption, Format, FormatOption
from reach_cli.cli.trace_options import SinceOption, UntilOption, UrlOption


def stats(
    by: Annotated[
        Literal["agent", "version", "model"],
        typer.Option(help="Compare each agent's versions or models."),
    ] = "agent",
    since: SinceOption = None,
    until: UntilOption = None,
    config: ConfigOption = HERE,
    db: DbOption = None,
    url: UrlOption = None,
    output: FormatOption = Format.TEXT,
) -> None:
    """Show calls, success, latency and tokens for each agent.

    It reads the server's store, or `simulate`'s if the server has never run.

    \b
    Example:
      reach stats --by version --since 1h
    """
    import asyncio

    from reach_cli.cli.output import show_json
    from reach_cli.cli.views.stats import show_stats
    from reach_cli.core.results import Stats
    from reach_cli.offline.traces.sources import open_source

    async def read() -> Stats:
        async with open_source(config, db, url) as source:
            return await source.stats(by=by, since=since, until=until)

    (show_json if output is Format.JSON else show_stats)(asyncio.run(read()))


def register(app: typer.Typer) -> None:
    app.command()(stats)
