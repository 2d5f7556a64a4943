"""Finds a project's files and turns them into a Registry."""

from collections.abc import Mapping
from pathlib import Path, PurePosixPath
from typing import TypeVar

from reach_cli.config.agent import Agent
from reach_cli.config.declaration import Declaration
from reach_cli.config.document import read_yaml
from reach_cli.config.registry import Registry
from reach_cli.config.settings import Settings
from reach_cli.config.tool import Tool
from reach_cli.config.validation import validate
from reach_cli.config.workflow import Workflow
from reach_cli.core.diagnostic import Diagnostic
from reach_cli.core.errors import ReachError

SETTINGS_FILE = "reach.yaml"

D = TypeVar("D", bound=Declaration)


def project_root(config: Path) -> Path:
    """The folder that `-c` names, directly or through its settings file."""
    if not config.exists():
        raise ReachError(
            f"{config} does not exist", help="name a project with -c, or start one: reach init"
        )
    return (config if config.is_dir() else config.parent).resolve()


def read_settings(config: Path) -> Settings:
    """reach.yaml alone, for the commands that need no agents."""
    return read_project(config)[0].settings


def read_project(config: Path) -> tuple[Registry, list[Diagnostic]]:
    """Whatever can be read of a project, and what is wrong with the rest."""
    root = project_root(config)
    paths = [path for path in sorted(root.rglob("*.yaml")) if "scenarios" not in path.parts]
    files = {path.relative_to(root).as_posix(): path.read_text("utf-8-sig") for path in paths}
    return read_files(root, files)


def read_files(root: Path, files: Mapping[str, str]) -> tuple[Registry, list[Diagnostic]]:
    """The same from a Registry's `files`, wherever they were kept or edited."""
    problems: list[Diagnostic] = []

    def declared(kind: type[D], paths: list[str]) -> tuple[D, ...]:
        found = []
        for path in paths:
            documents, faults = read_yaml(files[path], path)
            problems.extend(faults)
            for document in documents:
                declaration, faults = validate(kind, document, path)
                problems.extend(faults)
                found += [declaration] if declaration else []
        return tuple(found)

    groups: dict[str, list[str]] = {SETTINGS_FILE: [], "tools": [], "workflows": [], "agents": []}
    for path in sorted(files):
        groups.get(PurePosixPath(path).parts[0], groups["agents"]).append(path)
    settings = declared(Settings, groups[SETTINGS_FILE]) or (Settings(),)
    registry = Registry(
        root,
        files,
        settings[0],
        declared(Agent, groups["agents"]),
        declared(Tool, groups["tools"]),
        declared(Workflow, groups["workflows"]),
    )
    return registry, problems
