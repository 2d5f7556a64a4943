from pathlib import Path
from typing import Annotated

import typer

from reach_cli.cli.log_options import EncodingOption, open_log
from reach_cli.cli.options import HERE, ConfigOption, DbOption, Format, FormatOption, ModelOption
from reach_cli.core.errors import ReachError


def _seconds(text: str) -> float:
    from reach_cli.core.rate import parse_duration

    try:
        return parse_duration(text)
    except ValueError as error:
        raise typer.BadParameter(str(error)) from None


def simulate(
    files: Annotated[
        list[Path] | None,
        typer.Argument(
            metavar="FILE",
            help="Scenarios, logs or folders. None: the project's scenarios.",
            show_default=False,
        ),
    ] = None,
    interactive: Annotated[
        bool, typer.Option("--interactive", "-i", help="Chat in the terminal instead.")
    ] = False,
    users: Annotated[
        int | None, typer.Option(min=1, max=10_000, help="Hold this many conversations at once.")
    ] = None,
    delay: Annotated[
        float | None,
        typer.Option(parser=_seconds, metavar="TIME", help="How long stand-ins take, such as 2s."),
    ] = None,
    channel: Annotated[
        str | None,
        typer.Option(help="Play this platform: a type such as wecom, or a channel of the project."),
    ] = None,
    live: Annotated[
        bool, typer.Option("--live", help="Call the real agents, models and read-only tools.")
    ] = False,
    junit: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Also write JUnit XML.")
    ] = None,
    verbose: Annotated[bool, typer.Option("--verbose", "-v", help="Show every turn.")] = False,
    config: ConfigOption = HERE,
    encoding: EncodingOption = None,
    db: DbOption = None,
    model: ModelOption = None,
    output: FormatOption = Format.TEXT,
) -> None:
    """Play conversations through the pipeline, with stand-in agents.

    Nothing real is called without --live. Exits 1 if a turn does not go as expected.

    \b
    Examples:
      reach simulate -c sample_registry
      reach simulate -c sample_registry --interactive
      reach simulate -c sample_registry --users 200 --delay 2s
      reach simulate -c sample_registry --channel wecom
    """
    from reach_cli.cli.event_loop import run_async
    from reach_cli.cli.output import show_json
    from reach_cli.cli.stored import same_store
    from reach_cli.cli.views.build import build_progress
    from reach_cli.cli.views.chat import chat
    from reach_cli.cli.views.log import show_log_problems
    from reach_cli.cli.views.simulate import only_faults_logged, show_report
    from reach_cli.core.files import write_whole
    from reach_cli.lint.load import load_registry
    from reach_cli.offline.simulate.conversations import conversations_in
    from reach_cli.offline.simulate.files import own_scenarios, read_scenarios, sort_out
    from reach_cli.offline.simulate.junit import junit_xml
    from reach_cli.offline.simulate.playing import open_setup, play
    from reach_cli.offline.simulate.report import Report
    from reach_cli.routing.build import build_router

    if interactive and (files or users or junit or output is Format.JSON):
        raise ReachError("--interactive takes no files, --users, --junit or --format json")
    if channel and users:
        raise ReachError("--channel plays one user at a time", help="drop it, or --users")
    if live and delay:
        raise ReachError("--delay is for stand-ins, and --live has none", help="drop one of them")
    if junit and junit.suffix.lower() != ".xml":
        raise ReachError(
            f"--junit would write XML to {junit}", help="name a file that ends in .xml"
        )
    registry = load_registry(config)
    if not (files or interactive or users):
        files = [own_scenarios(registry)]
    scenario_files, log_files = sort_out(files or [])
    scenarios, conversations = read_scenarios(scenario_files, registry), []
    if log_files:
        log = open_log(log_files, None, registry, encoding=encoding)
        conversations = conversations_in(log)
        show_log_problems(log)
    with build_progress() as progress:
        router = build_router(registry, model=model, progress=progress)
    setup = open_setup(router, db, live=live, delay=delay or 0, channel=channel)

    async def played() -> Report:
        async with setup as opened:
            return await play(opened, scenarios, conversations, users)

    with only_faults_logged():
        if interactive:
            chat(setup)
            return
        report = run_async(played())
    if junit:
        write_whole(junit, junit_xml(report))
    if output is Format.JSON:
        show_json(report.as_json())
    else:
        where = same_store(config, db)
        show_report(report, verbose=verbose or bool(channel), trace_options=where)
    if report.failed or (report.load and report.load.lost):
        raise typer.Exit(1)


def register(app: typer.Typer) -> None:
    app.command()(simulate)
