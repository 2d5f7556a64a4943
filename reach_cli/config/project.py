"""Turns a project's files into a Registry, and writes edited ones back."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, TypeVar

from reach_cli.config.agent import Agent
from reach_cli.config.complaints import closest_key
from reach_cli.config.declaration import Declaration
from reach_cli.config.discovery import (
    SETTINGS_FILE,
    SETTINGS_NAMES,
    TOOLS,
    WORKFLOWS,
    Layout,
    reads_as_settings,
    settings_file,
)
from reach_cli.config.document import BAD_YAML, read_yaml
from reach_cli.config.registry import Registry
from reach_cli.config.settings import Settings
from reach_cli.config.tool import Tool
from reach_cli.config.validation import WRONG_VALUE, InvalidFiles, read_declarations, validate_all
from reach_cli.config.workflow import Workflow
from reach_cli.core import bounds
from reach_cli.core.decoding import Decoded, decode
from reach_cli.core.diagnostic import Diagnostic, Severity
from reach_cli.core.errors import Conflict, ReachError, TooLarge
from reach_cli.core.files import write_whole
from reach_cli.core.place import Place

MISPLACED_FILE = "R106"

D = TypeVar("D", bound=Declaration)

_KIND_BY_FOLDER: dict[str, type[Declaration]] = {TOOLS: Tool, WORKFLOWS: Workflow}
_FOLDER_BY_KEY = {"turns": "scenarios", "steps": WORKFLOWS, "parameters": TOOLS, "behavior": TOOLS}


def project_root(config: Path) -> Path:
    """The folder that `-c` names, directly or through its settings file."""
    if not config.exists():
        raise ReachError(
            f"{config} does not exist", help="name a project with -c, or start one: reach init"
        )
    return (config if config.is_dir() else config.parent).resolve()


def read_settings(config: Path) -> Settings:
    """reach.yaml alone, for the commands that need no agents."""
    settings, _, problems = _read_settings(config)
    if problems:
        raise InvalidFiles(problems)
    return settings


def read_project(config: Path, also: Iterable[Path] = ()) -> tuple[Registry, list[Diagnostic]]:
    """Whatever can be read of a project, and `also` of other files, and what is wrong."""
    settings, files, problems = _read_settings(config)
    layout = Layout.of(project_root(config), settings)
    # Which folder holds the agents is unknown, and a guess would bring false findings.
    is_lost = any(problem.code == BAD_YAML for problem in problems) and layout.agents == layout.root
    found = [] if is_lost else [*layout.declaration_files(), *also]
    if not files and problems:
        return read_paths(layout, found, problems=problems)
    return read_paths(layout, found, files)


def read_paths(
    layout: Layout,
    paths: Iterable[Path],
    settings: Mapping[str, str] | None = None,
    problems: Iterable[Diagnostic] = (),
) -> tuple[Registry, list[Diagnostic]]:
    files, unread = dict(settings or {}), list(problems)
    for path in paths:
        name = layout.name_of(path)
        if name in files or name in SETTINGS_NAMES:
            continue
        try:
            text = read_file(path, name).text
        except ReachError as error:
            unread.append(unreadable(error, name))
            continue
        # Settings for another stage, such as prod.yaml, may lie among bare agent files.
        if "/" in name or not _has_settings(text, name):
            files[name] = text
    registry, faults = read_files(layout.root, files)
    return registry, unread + faults


def read_files(root: Path, files: Mapping[str, str]) -> tuple[Registry, list[Diagnostic]]:
    """The same from a Registry's `files`, wherever they were kept or edited."""
    problems: list[Diagnostic] = []
    declared: list[Declaration] = []
    settings_name = _settings_name(files)
    for path in sorted(files):
        folder = path.partition("/")[0]
        kind = Settings if path == settings_name else _KIND_BY_FOLDER.get(folder, Agent)
        documents, faults = read_yaml(files[path], path)
        documents, misplaced = _of_kind(kind, documents, path)
        found, wrong = validate_all(kind, documents, path, files[path])
        if kind is not Settings and not files[path].strip():
            # Most likely a failed save, and its agent would silently be gone.
            message, help = "this file is empty", "fill it in, or remove it"
            faults.append(Diagnostic(MISPLACED_FILE, Severity.ERROR, message, Place(path), help))
        declared += found
        problems += faults + misplaced + wrong

    def each(kind: type[D]) -> tuple[D, ...]:
        return tuple(thing for thing in declared if isinstance(thing, kind))

    settings = next(iter(each(Settings)), Settings())
    return Registry(root, files, settings, each(Agent), each(Tool), each(Workflow)), problems


def is_settings(path: Path) -> bool:
    try:
        return path.name in SETTINGS_NAMES or _has_settings(read_file(path, "").text, "")
    except ReachError:
        return False


def settings_path(registry: Registry) -> str:
    """The key of the settings file in `registry.files`, or the one that it would get."""
    return _settings_name(registry.files) or SETTINGS_FILE


def read_file(path: Path, name: str) -> Decoded:
    """A file that a person wrote, however it was saved. Errors call it `name`."""
    try:
        with path.open("rb") as file:
            content = file.read(bounds.YAML_BYTES + 1)
    except OSError as error:
        raise ReachError(f"cannot read {name}: {error.strerror}", help="check the path") from None
    if len(content) > bounds.YAML_BYTES:
        message = f"{name} is larger than {bounds.YAML_BYTES // bounds.MIB} MiB"
        raise TooLarge(message, help="split it into several files")
    return decode(content, name)


def save_files(registry: Registry, edited: Mapping[str, str]) -> None:
    """Write edited `files` back, each in its own encoding, unless one has changed meanwhile."""
    contents = {}
    for name, text in edited.items():
        path = registry.root / name
        saved = read_file(path, name) if path.exists() else None
        if (saved and saved.text) != registry.files.get(name):
            message = f"{name} has changed since it was read, so nothing was written"
            raise Conflict(message, help="run the command again")
        try:
            contents[path] = text.encode(saved.encoding if saved else "utf-8")
        except UnicodeEncodeError:
            contents[path] = text.encode()
    for path, content in contents.items():
        write_whole(path, content)


def _read_settings(config: Path) -> tuple[Settings, dict[str, str], list[Diagnostic]]:
    root = project_root(config)
    path = settings_file(root) if config.is_dir() else config
    if path is None:
        return Settings(), {}, []
    try:
        text = read_file(path, path.name).text
    except ReachError as error:
        return Settings(), {}, [unreadable(error, path.name)]
    found, problems = read_declarations(Settings, text, path.name)
    is_foreign = path.name not in SETTINGS_NAMES and not _has_settings(text, path.name)
    if is_foreign and any(fault.code != BAD_YAML for fault in problems):
        help = "give -c the project's folder, or its reach.yaml"
        raise ReachError(f"{config} is not a settings file", help=help)
    return (found[0] if found else Settings()), {path.name: text}, problems


def _settings_name(files: Mapping[str, str]) -> str | None:
    for name in SETTINGS_NAMES:
        if name in files:
            return name
    beside = (name for name in files if "/" not in name)
    return next((name for name in beside if _has_settings(files[name], name)), None)


def _has_settings(text: str, name: str) -> bool:
    # An agent's file says so, and a bare folder's files need not all be parsed once more.
    return "\ncapabilities:" not in text and reads_as_settings(read_yaml(text, name)[0])


def unreadable(error: ReachError, name: str) -> Diagnostic:
    place = error.place or Place(name)
    return Diagnostic(BAD_YAML, Severity.ERROR, error.message, place, error.help)


def _of_kind(
    kind: type[Declaration], documents: list[Any], path: str
) -> tuple[list[Any], list[Diagnostic]]:
    """Set aside, with one finding each, the documents that are something else altogether."""
    kept, problems = [], []
    for index, document in enumerate(documents):
        if kind is Settings and index:
            code, message, help = WRONG_VALUE, "settings are one document", "remove the ---"
        elif kind is Agent and (cure := _not_an_agent(document)):
            code, message, help = MISPLACED_FILE, "this is not an agent", cure
        else:
            kept.append(document)
            continue
        problems.append(Diagnostic(code, Severity.ERROR, message, document.place, help))
    return kept, problems


def _not_an_agent(document: Any) -> str | None:
    if isinstance(document, list):
        return "give each agent its own file, or part them with a line of ---"
    if not isinstance(document, dict) or "capabilities" in document:
        return None
    keys = {closest_key(key, Agent.model_fields) for key in document}
    if "capabilities" in keys:
        return None
    for key, folder in _FOLDER_BY_KEY.items():
        if key in document:
            return f"move it to {folder}/, beside reach.yaml"
    if "nlu" in document or "routes" in document:
        return "turn it into agents with: reach import"
    if "agents" in document:
        return "give each agent its own file, or part them with a line of ---"
    if keys.isdisjoint({"name", "description"}) and len(document) > 1:
        return "keep agents in a folder of their own, agents/, and other YAML outside it"
    return None
