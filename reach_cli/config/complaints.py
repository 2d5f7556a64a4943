"""pydantic's errors in the words of somebody who writes YAML."""

import re
from collections.abc import Iterable, Iterator
from difflib import get_close_matches
from typing import Any, get_args

from pydantic import BaseModel
from pydantic_core import ErrorDetails

from reach_cli.config.declaration import UnsetVariable, keys_of
from reach_cli.core.errors import did_you_mean

_EXPECTED = {
    "string": "text",
    "int": "a whole number",
    "float": "a number",
    "finite": "a number",
    "bool": "true or false",
    "tuple": "a list",
    "list": "a list",
    "dict": "keys and values",
    "model": "keys and values",
}
_LIMITS = {"ge": "at least", "gt": "above", "le": "at most", "lt": "below"}
_SHOWN_CHARACTERS = 40
# What other tools call our keys.
_OTHER_WORDS = {
    "utterances": "examples",
    "skills": "capabilities",
    "intents": "capabilities",
    "transports": "channels",
    "transport": "channels",
    "regex": "pattern",
    "desc": "description",
}


def describe(detail: ErrorDetails, subject: str) -> tuple[str, str | None]:
    """The message and the cure for a wrong value. `subject` names the value."""
    kind, value, context = detail["type"], detail["input"], detail.get("ctx", {})
    if isinstance(value, UnsetVariable):
        return value.error.message, "set it, or give it a default: ${NAME:-default}"
    if kind in ("value_error", "assertion_error"):
        message, _, help = str(context["error"]).partition("; ")
        return f"in {subject}, {message}", help or None
    if kind in ("literal_error", "enum", "union_tag_invalid"):
        choices = re.findall(r"'([^']*)'", context.get("expected") or context["expected_tags"])
        value = context.get("tag", value)
        close = did_you_mean(value, choices) if isinstance(value, str) else None
        return f"{subject} cannot be {_shown(value)}", close or f"use one of: {', '.join(choices)}"
    if kind == "union_tag_not_found":
        return f"{subject} needs the key {context['discriminator']}".replace("'", '"'), None
    if kind.startswith(("greater_than", "less_than")):
        ((relation, limit),) = context.items()
        message = f"{subject} must be {_LIMITS[relation]} {limit:g}, not {value}"
        return message, _share(value) if (relation, limit) == ("le", 1) else None
    if expected := _EXPECTED.get(kind.partition("_")[0]):
        return f"{subject} must be {expected}, not {_shown(value)}", _cure(expected, value)
    return f"{subject}: {detail['msg']}", None


def _shown(value: Any) -> str:
    if isinstance(value, dict):
        return "keys and values"
    if isinstance(value, list):
        return "a list"
    if value is None:
        return "empty"
    text = str(value)
    return f'"{text}"' if len(text) <= _SHOWN_CHARACTERS else f'"{text[:_SHOWN_CHARACTERS]}…"'


def _share(value: Any) -> str:
    match = re.fullmatch(r"(\d{1,2}(?:\.\d+)?|100) *%?", str(value))
    return f"for {match[1]}%, write {float(match[1]) / 100:g}" if match else "use 0 to 1"


def _cure(expected: str, value: Any) -> str:
    if expected == "text":
        if isinstance(value, dict):
            return 'if it is text, put it in single quotes: ": " and { } start keys'
        return "give one value, and put text that starts with [ in quotes"
    if expected == "a list":
        return 'start each item with "- ", or write [first, second]'
    if expected == "keys and values":
        return 'write each as "key: value", indented below its parent'
    if expected == "true or false":
        return "write true or false"
    if expected == "a number" and str(value).endswith("%"):
        return _share(value)
    return "write plain digits, with no unit and no comma"


def closest_key(name: str, keys: Iterable[str]) -> str | None:
    by_letters = {key.replace("_", ""): key for key in keys}
    letters = re.sub(r"[\W_]", "", name.lower())
    letters = _OTHER_WORDS.get(letters, letters) if letters not in by_letters else letters
    close = get_close_matches(letters, by_letters, n=1, cutoff=0.75)
    return by_letters[close[0]] if close else None


def cure_for_key(name: str, kind: type[BaseModel], outer: list[type[BaseModel]]) -> str:
    """What to do about a key that `kind` lacks. `outer` holds the declarations around it."""
    homes = [".".join(path) for path in _homes(name, kind, ())]
    if homes:
        return f'it belongs under "{min(homes, key=len)}"'
    if any(name in around.model_fields for around in outer):
        return "it belongs further out: indent it less"
    return f"use one of: {', '.join(keys_of(kind))}"


def models_in(annotation: Any) -> Iterator[type[BaseModel]]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    for part in get_args(annotation):
        yield from models_in(part)


def _homes(name: str, kind: type[BaseModel], path: tuple[str, ...]) -> Iterator[tuple[str, ...]]:
    for key, field in keys_of(kind).items():
        for inner in models_in(field.annotation) if key not in path else ():
            if name in keys_of(inner):
                yield (*path, key)
            else:
                yield from _homes(name, inner, (*path, key))
