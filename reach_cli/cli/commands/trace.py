from pathlib import Path
from typing import Annotated

import typer

from reach_cli.cli.options import HERE, ConfigOption, DbOption, Format, FormatOption
from reach_cli.cli.trace_options import SinceOption, UntilOption, UrlOption


def trace(
    trace_id: Annotated[
        str | None,
        typer.Argument(metavar="ID|list", help="A trace's or turn's id, or its start."),
    ] = None,
    last: Annotated[bool, typer.Option("--last", help="The latest that fits the filters.")] = False,
    session: Annotated[str | None, typer.Option(help="Only this session.")] = None,
    user: Annotated[str | None, typer.Option(help="Only this user.")] = None,
    caller: Annotated[str | None, typer.Option(help="Only this caller.")] = None,
    agent: Annotated[str | None, typer.Option(help="Only what this agent answered.")] = None,
    status: Annotated[str | None, typer.Option(help="Such as refused or failed.")] = None,
    text: Annotated[str | None, typer.Option(help="Words that the message holds.")] = None,
    min_confidence: Annotated[float | None, typer.Option(min=0, max=1, help="At least.")] = None,
    max_confidence: Annotated[float | None, typer.Option(min=0, max=1, help="At most.")] = None,
    since: SinceOption = None,
    until: UntilOption = None,
    limit: Annotated[int, typer.Option(min=1, max=500, help="How many to list.")] = 20,
    save_case: Annotated[
        Path | None, typer.Option(metavar="LOG", help="Add the turn to this .jsonl or .csv log.")
    ] = None,
    expect: Annotated[
        str | None, typer.Option(metavar="AGENT", help="Its label: who should get it, or none.")
    ] = None,
    config: ConfigOption = HERE,
    db: DbOption = None,
    url: UrlOption = None,
    output: FormatOption = Format.TEXT,
) -> None:
    """Show every step of a turn, or list turns.

    It reads the server's store and `simulate`'s, also while they run.

    \b
    Examples:
      reach trace --last
      reach trace list --status refused --since 2h
      reach trace 8f3a --save-case cases.jsonl --expect order_agent
    """
    import asyncio

    from reach_cli.cli.output import note, show_json
    from reach_cli.cli.views.trace import show_trace, show_turns
    from reach_cli.core.errors import NotFound, ReachError
    from reach_cli.core.turn import Status
    from reach_cli.offline.traces.sources import Source, open_source

    filters = {
        "session_id": session,
        "user_id": user,
        "caller": caller,
        "agent": agent,
        "status": status,
        "min_confidence": min_confidence,
        "max_confidence": max_confidence,
        "since": since,
        "until": until,
    }
    if bool(trace_id) == last:
        raise ReachError("name one trace", help="give its id or --last, or run: reach trace list")
    if status is not None and status not in tuple(Status):
        raise ReachError(f'"{status}" is not a status', help=f"use one of: {', '.join(Status)}")
    if bool(save_case) != bool(expect) or (save_case and trace_id == "list"):
        raise ReachError("--save-case and --expect go together, with one trace's id or --last")

    async def show_one(source: Source) -> None:
        named = (trace_id or "").strip()
        if last:
            if not (latest := (await source.traces(text=text, limit=1, **filters)).turns):
                raise NotFound("no stored turn fits", help="see them all: reach trace list")
            named = latest[0].parent_turn_id or latest[0].turn_id
        found = await source.trace(named)
        if save_case and expect:
            from reach_cli.lint.load import load_registry
            from reach_cli.offline.traces.cases import append_case, case_of, turn_meant

            case = await case_of(source, turn_meant(found, named), expect, load_registry(config))
            verb = "Added to" if append_case(save_case, case) else "Already in"
            context = f", after the {len(case) - 1} before it in its session" if case[1:] else ""
            note(f"{verb} {save_case}: a turn for {case[-1]['expected_agent']}{context}.")
        if output is Format.JSON:
            show_json(found)
        elif not save_case:
            show_trace(found)

    async def run() -> None:
        async with open_source(config, db, url, note) as source:
            if trace_id != "list":
                await show_one(source)
                return
            turns = await source.traces(text=text, limit=limit, **filters)
            (show_json if output is Format.JSON else show_turns)(turns)

    asyncio.run(run())


def register(app: typer.Typer) -> None:
    app.command()(trace)
