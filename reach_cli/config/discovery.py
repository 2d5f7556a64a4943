"""Which files make up a project."""

import os
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from reach_cli.config.complaints import closest_key
from reach_cli.config.settings import Settings
from reach_cli.core import bounds
from reach_cli.core.errors import ReachError

SETTINGS_FILE = "reach.yaml"
SETTINGS_NAMES = (SETTINGS_FILE, "reach.yml")
SUFFIXES = (".yaml", ".yml")
AGENTS, TOOLS, WORKFLOWS, SCENARIOS = "agents", "tools", "workflows", "scenarios"

_NEVER_ENTERED = {SCENARIOS, "node_modules", "__pycache__", "__MACOSX"}


@dataclass(frozen=True, slots=True)
class Layout:
    root: Path
    agents: Path
    """The root itself in a bare folder of agent files."""

    @classmethod
    def of(cls, root: Path, settings: Settings) -> "Layout":
        agents = Path(os.path.normpath(root / os.path.expanduser(settings.registry.local_dir)))
        is_bare = "local_dir" not in settings.registry.model_fields_set and not agents.is_dir()
        return cls(root, root if is_bare else agents)

    def declaration_files(self) -> Iterator[Path]:
        others = [self.root / TOOLS, self.root / WORKFLOWS]
        for folder in others:
            yield from yaml_files(folder)
        yield from yaml_files(self.agents, skipped=others)

    def name_of(self, path: Path) -> str:
        """A file as `Registry.files` and every Place name it."""
        return Path(os.path.relpath(path, self.root)).as_posix()


def settings_file(folder: Path) -> Path | None:
    found = [folder / name for name in SETTINGS_NAMES if (folder / name).is_file()]
    if len(found) > 1:
        raise ReachError(f"{folder} has both reach.yaml and reach.yml", help="keep one of them")
    return found[0] if found else None


def project_above(folder: Path) -> Path | None:
    """The project in whose `agents/`, `logs/` or the like this folder lies."""
    for inner in (folder, *folder.parents):
        if settings_file(inner) or (inner / AGENTS).is_dir():
            return None
        if inner.name in (AGENTS, TOOLS, WORKFLOWS, SCENARIOS, "logs"):
            return inner.parent if settings_file(inner.parent) else None
    return None


def is_yaml(name: str) -> bool:
    return name.lower().endswith(SUFFIXES) and not name.startswith((".", "~$"))


def yaml_files(folder: Path, skipped: Collection[Path] = ()) -> Iterator[Path]:
    """The YAML files below a folder, but for hidden ones and those of other projects."""
    seen = {os.path.realpath(path) for path in skipped}
    for parent, folders, names in os.walk(folder, onerror=_unless_absent, followlinks=True):
        real = os.path.realpath(parent)
        is_foreign = any(name in names for name in (*SETTINGS_NAMES, "pyvenv.cfg"))
        if real in seen or (is_foreign and parent != str(folder)):
            folders.clear()
            continue
        seen.add(real)
        if len(seen) > bounds.PROJECT_FOLDERS:
            raise ReachError(
                f"{folder} has more than {bounds.PROJECT_FOLDERS:,} folders to search for agents",
                help="name a project with -c, or start one: reach init",
            )
        folders[:] = sorted(
            name for name in folders if not name.startswith(".") and name not in _NEVER_ENTERED
        )
        yield from (Path(parent, name) for name in sorted(names) if is_yaml(name))


def _unless_absent(error: OSError) -> None:
    # A folder that cannot be listed would silently take its agents with it.
    if not isinstance(error, FileNotFoundError | NotADirectoryError):
        raise error


def reads_as_settings(documents: list[Any]) -> bool:
    """Tells a settings file under another name, such as prod.yaml, from an agent's file."""
    keys = documents[0] if len(documents) == 1 and isinstance(documents[0], dict) else {}
    if "name" in keys or "capabilities" in keys:
        return False
    return any(closest_key(key, Settings.model_fields) for key in keys)
