"""When two requests for a write are the same, and when they may only be worded differently."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

import orjson

from reach_cli.config.tool import Tool
from reach_cli.core.message import scope_key
from reach_cli.core.text import is_chinese

_NAMES_AN_ID = re.compile(r"(?:^|[_.-])(?i:id)$|[a-z]I[dD]$")


def keys_of(
    person: tuple[str, ...], tool: Tool, arguments: Mapping[str, Any], *, pretend: bool
) -> tuple[str, str]:
    """The request's gist, which its rewordings share, and its fingerprint, which starts with it."""

    def key(names: Iterable[str]) -> str:
        thing = _canonical({name: arguments.get(name) for name in names})
        text = orjson.dumps(thing, option=orjson.OPT_SORT_KEYS).decode()
        return scope_key(*person, tool.name, text, "pretend" * pretend)

    if tool.identified_by:
        return (exact := key((*tool.identified_by, *tool.bind))), exact
    exact, wording = key(arguments), _wording(tool, arguments)
    if not wording:
        return exact, exact
    gist = key(arguments.keys() - wording)
    return gist, gist + exact


def _wording(tool: Tool, arguments: Mapping[str, Any]) -> set[str]:
    """The free-text arguments; none if they are all that tells one request from another."""
    wording, has_subject = set(), False
    for name, value in arguments.items():
        schema = tool.parameters.get("properties", {}).get(name)
        limits = schema.keys() if isinstance(schema, dict) else set()
        if name in tool.bind or limits & {"enum", "const"} or isinstance(value, bool | None):
            continue
        if _is_prose(value) and not (limits & {"pattern", "format"} or _NAMES_AN_ID.search(name)):
            wording.add(name)
        else:
            has_subject = True
    return wording if has_subject else set()


def _is_prose(value: Any) -> bool:
    if not isinstance(value, str):
        return False
    return len(value.split()) != 1 or value.rstrip(".!").isalpha() or is_chinese(value)


def _canonical(value: Any) -> Any:
    """20.0 is 20, and a null is the same as leaving the argument out."""
    if isinstance(value, dict):
        return {name: _canonical(item) for name, item in value.items() if item is not None}
    if isinstance(value, list):
        return [_canonical(item) for item in value]
    is_whole = isinstance(value, float) and value.is_integer() and abs(value) < 2**53
    return int(value) if is_whole else value
