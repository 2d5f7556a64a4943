"""`reach replay`."""

from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from reach_cli.cli.log_options import (
    EncodingOption,
    LogsArgument,
    SinceOption,
    file_option,
    open_log,
    refuse_to_overwrite,
    share_option,
)
from reach_cli.cli.options import HERE, ConfigOption, Format, FormatOption, ModelOption
from reach_cli.core.errors import ReachError

if TYPE_CHECKING:
    from reach_cli.offline.replay.figures import Counts


def register(app: typer.Typer) -> None:
    app.command()(replay)


def replay(
    logs: LogsArgument = None,
    config: ConfigOption = HERE,
    since: SinceOption = None,
    encoding: EncodingOption = None,
    threshold: Annotated[
        float | None, share_option("Judge at this threshold, not the file's.")
    ] = None,
    target_precision: Annotated[
        float | None, share_option("Recommend the lowest threshold that meets it, not the best F1.")
    ] = None,
    per_agent: Annotated[
        bool, typer.Option("--per-agent", help="Also recommend agents' own thresholds.")
    ] = False,
    write: Annotated[
        bool, typer.Option("--write", help="Put what is recommended into the YAML files.")
    ] = False,
    min_precision: Annotated[float | None, share_option("Exit 1 below this precision.")] = None,
    min_recall: Annotated[float | None, share_option("Exit 1 below this recall.")] = None,
    decisions: Annotated[
        Path | None, file_option("Write each row's decision as JSON Lines.")
    ] = None,
    errors: Annotated[Path | None, file_option("Write the mistakes as CSV.")] = None,
    html: Annotated[Path | None, file_option("Write the report as one page.")] = None,
    llm: Annotated[
        bool, typer.Option("--llm", help="Ask `routing.llm` about the unsure rows, with a cache.")
    ] = False,
    model: ModelOption = None,
    format: FormatOption = Format.TEXT,
) -> None:
    """Route a log, measure the result and recommend a threshold.

    \b
    reach replay sample_logs -c sample_registry --target-precision 0.95
    """
    from reach_cli.cli.output import note, show_json
    from reach_cli.cli.views.build import build_progress
    from reach_cli.cli.views.log import reading
    from reach_cli.cli.views.replay import show_replay
    from reach_cli.core.files import write_whole
    from reach_cli.lint.load import load_registry
    from reach_cli.offline.replay import exports
    from reach_cli.offline.replay.adviser import open_adviser
    from reach_cli.offline.replay.html import CASES_ON_PAGE, render_page
    from reach_cli.offline.replay.replay import WORST, replay_log
    from reach_cli.routing.build import build_router

    registry = load_registry(config)
    log = open_log(logs, since, registry, encoding=encoding)
    refuse_to_overwrite(log.paths, [decisions, errors, html])
    with build_progress() as progress:
        router = build_router(registry, model=model, progress=progress)
    with reading(log), ExitStack() as opened:
        files = [exports.decisions_file(decisions)] if decisions else []
        files += [exports.errors_file(errors, registry)] if errors else []
        result = replay_log(
            router,
            log,
            threshold=threshold,
            target_precision=target_precision,
            per_agent=per_agent,
            adviser=opened.enter_context(open_adviser(router)) if llm else None,
            cases_kept=CASES_ON_PAGE if html else WORST,
            sinks=[opened.enter_context(file) for file in files],
        )
    report = result.report
    (show_json if format is Format.JSON else show_replay)(report)
    if html:
        write_whole(html, render_page(result, log.name))
    written = [path for path in (decisions, errors, html) if path]
    for path in [*written, *(exports.write_thresholds(registry, report) if write else ())]:
        note(f"wrote {path}")

    failures = _failed_gates(result.counts, log.unknown_labels, min_precision, min_recall)
    if write and report.recommended is None:
        failures.append("there is no recommendation to write")
    for failure in failures:
        note(f"failed: {failure}")
    if failures:
        raise typer.Exit(1)


def _failed_gates(
    counts: "Counts", unknown: int, min_precision: float | None, min_recall: float | None
) -> list[str]:
    """Rows that expect an unknown agent count as wrong, or deleting an agent would pass."""
    from reach_cli.offline.replay.figures import Counts

    if (min_precision, min_recall) != (None, None) and not counts.rows:
        raise ReachError("a gate needs labelled rows", help="add an expected_agent column")
    counts += Counts(unknown, unknown, unknown)
    doubt = f", counting as wrong the {unknown:,} with an unknown label" if unknown else ""
    gates = {"precision": (counts.precision, min_precision), "recall": (counts.recall, min_recall)}
    return [
        f"{name} {value:.2%} is below --min-{name} {least:.2%}{doubt}"
        for name, (value, least) in gates.items()
        if least is not None and value < least
    ]
