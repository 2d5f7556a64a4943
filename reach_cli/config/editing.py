"""Edits to YAML text that leave the rest of it as it was: comments, order, style and line ends."""

from collections.abc import Mapping, Sequence
from typing import Any

import yaml

from reach_cli.config.document import read_yaml
from reach_cli.config.splicing import Splicer
from reach_cli.config.validation import InvalidFiles
from reach_cli.config.writing import inline
from reach_cli.core.errors import Invalid, NotFound

KeyPath = Sequence[str | int]


def set_value(text: str, path: KeyPath, value: Any, *, document: int = 0) -> str:
    """Put a value of any shape at `path`, making the keys that lead to it."""
    return _edit(text, path, value, document, appending=False)


def append_items(text: str, path: KeyPath, items: Sequence[Any], *, document: int = 0) -> str:
    """Add to the list at `path`, which may be absent or a single text."""
    return _edit(text, path, list(items), document, appending=True) if items else text


def add_examples(text: str, agent: str, capability: str | None, examples: Sequence[str]) -> str:
    """Give an agent's file more examples, for one capability or for the agent as a whole."""
    document, fields = _find_agent(text, agent)
    if capability is None or not examples:
        return append_items(text, ("examples",), examples, document=document)
    for index, entry in enumerate(fields.get("capabilities") or ()):
        path = ("capabilities", index)
        if entry == capability:
            text = set_value(text, path, {"id": capability}, document=document)
        elif not isinstance(entry, dict) or entry.get("id") != capability:
            continue
        return append_items(text, (*path, "examples"), examples, document=document)
    raise NotFound(f'agent "{agent}" has no capability "{capability}"')


def add_excludes(text: str, agent: str, excludes: Sequence[str]) -> str:
    return append_items(text, ("excludes",), excludes, document=_find_agent(text, agent)[0])


def _documents(text: str) -> list[Any]:
    documents, problems = read_yaml(text, "the file")
    if problems:
        raise InvalidFiles(problems)
    return documents


def _find_agent(text: str, name: str) -> tuple[int, Mapping[str, Any]]:
    for index, document in enumerate(_documents(text)):
        if isinstance(document, dict) and document.get("name") == name:
            return index, document
    raise NotFound(f'the file declares no agent "{name}"')


def _edit(text: str, path: KeyPath, value: Any, document: int, *, appending: bool) -> str:
    expected = _documents(text) or [None]
    (typed_in,) = _documents(inline([value]))[0] if value is not None else (None,)
    expected[document] = _changed(expected[document], path, typed_in, appending)
    try:
        splicer = Splicer(text, document)
    except yaml.YAMLError:
        # One anchor name given twice: legal, but PyYAML will not compose it.
        raise _cannot_edit(path) from None
    edited = splicer.append(path, value) if appending else splicer.set(path, value)
    # Anchors and merges make one place stand for several, so the result is read back.
    documents, problems = read_yaml(edited, "the file")
    if problems or documents != expected:
        raise _cannot_edit(path)
    return edited


def _changed(old: Any, path: KeyPath, value: Any, appending: bool) -> Any:
    """What the file should hold after the edit."""
    if not path:
        if not appending or old is None:
            return value
        return [*old, *value] if isinstance(old, list) else [old, *value]
    step, rest = path[0], path[1:]
    if isinstance(step, int) and isinstance(old, list) and 0 <= step < len(old):
        return [*old[:step], _changed(old[step], rest, value, appending), *old[step + 1 :]]
    if isinstance(step, str) and isinstance(old, dict | None):
        old = old or {}
        return {**old, step: _changed(old.get(step), rest, value, appending)}
    raise _cannot_edit(path)


def _cannot_edit(path: KeyPath) -> Invalid:
    return Invalid(
        f'cannot edit "{".".join(map(str, path))}" without changing something else in its file',
        help="write that part out in full, with no anchor or alias, or edit it by hand",
    )
