"""Reads scenario files, and checks them against the registry before any is played."""

import os
from collections.abc import Sequence
from pathlib import Path

from reach_cli.config.project import read_file
from reach_cli.config.registry import Registry
from reach_cli.config.scenario import Scenario
from reach_cli.config.validation import InvalidFiles, read_declarations
from reach_cli.core.diagnostic import Diagnostic, Severity
from reach_cli.core.errors import ReachError
from reach_cli.lint.scenarios import UNKNOWN_NAME, unknown_names

_FOLDER = "scenarios"
_SUFFIXES = (".yaml", ".yml")


def own_scenarios(registry: Registry) -> Path:
    folder = Path(os.path.relpath(registry.root / _FOLDER))
    if not folder.is_dir() or not sort_out([folder])[0]:
        raise ReachError(
            f"there are no scenarios in {folder}",
            help="name a scenario or a log, or chat with: reach simulate --interactive",
        )
    return folder


def sort_out(paths: Sequence[Path]) -> tuple[list[Path], list[Path]]:
    """Scenario files, and logs. A folder stands for its scenarios, or with none for its logs."""
    scenarios, logs = [], []
    for path in paths:
        if not path.exists():
            raise ReachError(f"{path} does not exist", help="name a scenario, a log or a folder")
        folder = path / _FOLDER if (path / _FOLDER).is_dir() else path
        inside = sorted(folder.rglob("*")) if path.is_dir() else [path]
        found = [
            each
            for each in inside
            if each.suffix.lower() in _SUFFIXES and (each is path or not each.name.startswith("."))
        ]
        scenarios += found
        logs += [] if found else [path]
    return list(dict.fromkeys(scenarios)), logs


def read_scenarios(paths: Sequence[Path], registry: Registry) -> list[Scenario]:
    scenarios: list[Scenario] = []
    problems: list[Diagnostic] = []
    for path in paths:
        found, faults = read_declarations(Scenario, read_file(path, str(path)).text, str(path))
        if not found and not faults:
            raise ReachError(f"{path} is empty", help="begin it with: turns: [{say: hello}]")
        scenarios += found
        problems += faults
    problems += [
        Diagnostic(UNKNOWN_NAME, Severity.ERROR, finding.message, finding.place, finding.help)
        for scenario in scenarios
        for finding in unknown_names(scenario, registry)
    ]
    if problems:
        error = InvalidFiles(sorted(problems, key=lambda problem: problem.place))
        error.help = error.help if len(problems) == 1 else "the format is in docs/simulate.md"
        raise error
    return scenarios
