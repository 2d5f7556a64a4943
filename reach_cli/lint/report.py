"""Everything that `reach validate` has to say, with paths as its user would type them."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from reach_cli.core.diagnostic import Diagnostic, Severity
from reach_cli.core.errors import ReachError
from reach_cli.core.place import Place
from reach_cli.lint.run import lint
from reach_cli.lint.targets import Target, targets


@dataclass
class Report:
    diagnostics: list[Diagnostic] = field(default_factory=list)
    files: dict[str, str] = field(default_factory=dict)
    """The text of each file that was read."""
    checked: set[str] = field(default_factory=set)

    def count(self, severity: Severity) -> int:
        return sum(diagnostic.severity is severity for diagnostic in self.diagnostics)


def check_paths(paths: Sequence[Path], config: Path) -> Report:
    report = Report()
    for target in targets(paths, config):
        _add(report, target)
    report.diagnostics = list(dict.fromkeys(report.diagnostics))
    if not report.checked and not report.diagnostics:
        # In CI, a wrong path would pass for ever.
        raise ReachError("there is no YAML file to check", help="name a project, or files in one")
    return report


def _add(report: Report, target: Target) -> None:
    registry, here = target.registry, Path.cwd()
    root = registry.root.relative_to(here) if registry.root.is_relative_to(here) else registry.root

    def shown(name: str) -> str:
        return os.path.normpath(root / name).replace(os.sep, "/")

    def moved(place: Place) -> Place:
        return replace(place, path=shown(place.path))

    for found in lint(registry, target.faults, target.strays):
        places = (found.place, *(place for place, _ in found.related))
        if any(target.concerns(place.path) for place in places):
            related = tuple((moved(place), label) for place, label in found.related)
            report.diagnostics.append(replace(found, place=moved(found.place), related=related))
    report.files |= {shown(name): text for name, text in registry.files.items()}
    names = {*registry.files, *(fault.place.path for fault in target.faults)}
    report.checked |= {shown(name) for name in names if target.concerns(name)}
