"""What a replay writes: decisions, mistakes, and the thresholds that it recommends."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import orjson

from reach_cli.config.editing import set_value
from reach_cli.config.project import save_files, settings_path
from reach_cli.config.registry import Registry
from reach_cli.core.files import replacing
from reach_cli.offline.logs.delimited import csv_writer
from reach_cli.offline.replay.cases import case_of
from reach_cli.offline.replay.outcome import Outcome
from reach_cli.offline.replay.replay import Sink
from reach_cli.offline.replay.report import Report


@contextmanager
def decisions_file(path: Path) -> Iterator[Sink]:
    """One Decision a line. It keeps each row's own columns, so it is a log itself."""

    def write(outcome: Outcome) -> None:
        decision, line = outcome.current.decision, outcome.row.cells()
        line |= {name: getattr(decision, name) for name in decision.__dataclass_fields__}
        stream.write(orjson.dumps(line, option=orjson.OPT_APPEND_NEWLINE))

    with replacing(path) as draft, draft.open("wb") as stream:
        yield write


@contextmanager
def errors_file(path: Path, registry: Registry) -> Iterator[Sink]:
    """The mistakes as CSV, which `reach learn` reads as it is."""

    def write(outcome: Outcome) -> None:
        if (case := case_of(outcome, registry)).mistake:
            row = outcome.row
            labels = (case.expected, row.expected_capability)
            choice = (case.got, case.mistake, case.confidence, case.via, case.best_candidate)
            write_row((case.query, *labels, *choice, outcome.current.conversation.agent, case.row))

    with replacing(path) as draft, draft.open("w", encoding="utf-8", newline="") as stream:
        write_row = csv_writer(stream)
        header = "query expected_agent expected_capability matched_agent mistake confidence via"
        write_row([*header.split(), "best_candidate", "session_agent", "row"])
        yield write


def write_thresholds(registry: Registry, report: Report) -> list[str]:
    """Gives the files that changed."""
    if report.recommended is None:
        return []
    name, semantic = settings_path(registry), ("routing", "semantic")
    text = registry.files.get(name, "")
    text = set_value(text, (*semantic, "threshold"), report.recommended.threshold)
    edits = {name: set_value(text, (*semantic, "threshold_model"), report.model)}
    for agent, own in (report.recommended_per_agent or {}).items():
        path = registry.agents[agent].place().path
        neighbours = [each.name for each in registry.declared_agents if each.place().path == path]
        text = edits.get(path, registry.files[path])
        edits[path] = set_value(
            text, ["threshold"], own.threshold, document=neighbours.index(agent)
        )
    edits = {path: text for path, text in edits.items() if text != registry.files.get(path)}
    save_files(registry, edits)
    return list(edits)
