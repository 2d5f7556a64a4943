"""`reach shadow`."""

from pathlib import Path
from typing import Annotated

import typer

from reach_cli.cli.options import HERE, ConfigOption, DbOption, Format, FormatOption, ModelOption


def register(app: typer.Typer) -> None:
    app.command()(shadow)


def shadow(
    candidate: Annotated[Path, typer.Argument(help="The project whose routing is on trial.")],
    config: ConfigOption = HERE,
    duration: Annotated[
        str | None, typer.Option("--for", metavar="TIME", help="Such as 10m; else until Ctrl-C.")
    ] = None,
    db: DbOption = None,
    model: ModelOption = None,
    output: FormatOption = Format.TEXT,
) -> None:
    """Try a candidate on live traffic, and report as `diff` does.

    It only reads the store: no agent is called, and no turn waits for it.

    \b
    Example:
      reach shadow ../candidate --for 10m
    """
    import signal
    import threading
    import time
    from dataclasses import asdict

    from reach_cli.cli.output import console, note, show_json
    from reach_cli.cli.views.build import build_progress
    from reach_cli.cli.views.diff import show_diff
    from reach_cli.core.rate import parse_duration
    from reach_cli.lint.load import load_registry
    from reach_cli.offline.diff.compare import build_both, compare
    from reach_cli.offline.remote.live import live_registry
    from reach_cli.offline.remote.shadow import live_rows

    try:
        seconds = parse_duration(duration) if duration else float("inf")
    except ValueError as error:
        raise typer.BadParameter(str(error), param_hint="--for") from None
    live = live_registry(config, db, to_serve=False)
    with build_progress() as progress:
        routers = build_both(live, load_registry(candidate), model, progress)
    start, stop = time.time(), threading.Event()
    usual = signal.signal(signal.SIGINT, lambda *_: stop.set())
    note("Shadowing the traffic from now on. Ctrl-C ends it and prints the report.")
    try:
        with console(stderr=True).status("") as status:
            rows = live_rows(
                live, db, start, start + seconds, stop, lambda n: status.update(f"{n:,} turns")
            )
            result = compare(*routers, rows)
    finally:
        signal.signal(signal.SIGINT, usual)
    if output is Format.JSON:
        show_json({"base": live.version} | asdict(result))
    else:
        show_diff(result, "the live registry")
    if not result.rows:
        note("No turn came meanwhile. For past traffic: reach diff --since 1d")
