"""Which projects the paths on a command line belong to."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from reach_cli.config.discovery import (
    AGENTS,
    SCENARIOS,
    TOOLS,
    WORKFLOWS,
    Layout,
    settings_file,
    yaml_files,
)
from reach_cli.config.project import (
    MISPLACED_FILE,
    is_settings,
    project_root,
    read_file,
    read_paths,
    read_project,
    unreadable,
)
from reach_cli.config.registry import Registry
from reach_cli.config.validation import read_declarations
from reach_cli.core.diagnostic import Diagnostic, Severity
from reach_cli.core.errors import ReachError
from reach_cli.core.place import Place
from reach_cli.lint.finding import Finding


@dataclass(frozen=True, slots=True)
class Target:
    registry: Registry
    faults: list[Diagnostic]
    asked: Sequence[Path]
    """The files and folders whose findings are wanted; none means all."""
    strays: Sequence[tuple[str, Finding]] = ()
    """What is wrong in scenarios, which no rule sees, each with its code."""

    def concerns(self, name: str) -> bool:
        path = Path(os.path.normpath(self.registry.root / name))
        return not self.asked or any(path.is_relative_to(asked) for asked in self.asked)


def targets(paths: Sequence[Path], config: Path) -> Iterator[Target]:
    """A part of a project is checked with the rest of it, or its references would seem broken."""
    wholes = [] if paths else [config]
    parts: dict[Path, list[Path]] = {}
    loose: list[Path] = []
    for path in (project_root(each) / ("" if each.is_dir() else each.name) for each in paths):
        if _is_project(path):
            wholes.append(path)
        elif project := _project_around(path, config):
            parts.setdefault(project, []).append(path)
        else:
            (wholes if path.is_dir() else loose).append(path)
    for whole in dict.fromkeys(wholes):
        yield _with_scenarios(whole, ())
    for project, asked in parts.items():
        yield _with_scenarios(project, asked)
    if loose:
        root = Path(os.path.commonpath([path.parent for path in loose]))
        yield Target(*read_paths(Layout(root, root), loose), asked=())


def _with_scenarios(project: Path, asked: Sequence[Path]) -> Target:
    """Scenarios are no part of a registry, so a fault in one stops only `simulate`."""
    root = project_root(project)
    named = [file for path in asked for file in (yaml_files(path) if path.is_dir() else [path])]
    paths = [path for path in named if SCENARIOS in path.relative_to(root).parts]
    registry, faults = read_project(project, also=[it for it in named if it not in paths])
    texts: dict[str, str] = {}
    strays: list[tuple[str, Finding]] = []
    for path in paths if asked else yaml_files(root / SCENARIOS):
        from reach_cli.config.scenario import Scenario
        from reach_cli.lint.scenarios import UNKNOWN_NAME, unknown_names

        name = path.relative_to(root).as_posix()
        try:
            texts[name] = read_file(path, name).text
        except ReachError as error:
            faults.append(unreadable(error, name))
            continue
        scenarios, wrong = read_declarations(Scenario, texts[name], name)
        faults += wrong
        if not scenarios and not wrong:
            message, cure = "this file is empty", "begin it with: turns: [{say: hello}]"
            faults.append(Diagnostic(MISPLACED_FILE, Severity.ERROR, message, Place(name), cure))
        strays += [(UNKNOWN_NAME, it) for each in scenarios for it in unknown_names(each, registry)]
    return Target(replace(registry, files={**registry.files, **texts}), faults, asked, strays)


def _is_project(path: Path) -> bool:
    if path.is_dir():
        return settings_file(path) is not None or (path / AGENTS).is_dir()
    return is_settings(path)


def _project_around(path: Path, config: Path) -> Path | None:
    named = project_root(config)
    for folder in path.parents:
        if folder == named and config.is_file():
            return config.resolve()
        if settings_file(folder):
            return folder
    holder = next(
        (it for it in (path, *path.parents) if it.name in (AGENTS, TOOLS, WORKFLOWS)), None
    )
    # Further up, a folder of that name is a coincidence.
    is_near = holder in (path, path.parent)
    return holder.parent if holder and is_near and (holder.parent / AGENTS).is_dir() else None
