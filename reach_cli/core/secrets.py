"""Text that may name environment variables, and keeping secrets out of what is shown."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from reach_cli.core.errors import ReachError
from reach_cli.core.place import Place

VARIABLE = re.compile(r"\$\{([A-Za-z_]\w*)(?::-([^}]*))?\}")
_URL_SECRETS = re.compile(r"(?<=://)[^/\s@]+@|(?<=[\w/])\?[^\s\"')?=]*=[^\s\"')]*")
_SHORTEST_SECRET = 6
_revealed: set[str] = set()


def expand(template: str, place: Place | None = None) -> str:
    """Fill in `${NAME}` and `${NAME:-default}`."""

    def value(match: re.Match[str]) -> str:
        found = os.environ.get(match[1]) or match[2]
        if found is None:
            raise ReachError(
                f"the environment variable {match[1]} is not set",
                help=f"set it first: export {match[1]}=...",
                place=place,
            )
        return found

    return VARIABLE.sub(value, template) if "${" in template else template


def redact(text: str) -> str:
    """Hide every secret read so far, and the credentials and query of any URL."""
    # All are found before any is replaced: one secret may lie inside another, or overlap it.
    spans = sorted(span for secret in tuple(_revealed) for span in _occurrences(secret, text))
    shown, hidden_to = [], 0
    for start, end in spans:
        if start >= hidden_to:
            shown.append(text[hidden_to:start])
        hidden_to = max(hidden_to, end)
    text = "***".join([*shown, text[hidden_to:]])
    return _URL_SECRETS.sub(lambda match: "***@" if match[0][-1] == "@" else "?***", text)


def _occurrences(secret: str, text: str) -> Iterator[tuple[int, int]]:
    start = -1
    while (start := text.find(secret, start + 1)) >= 0:
        yield start, start + len(secret)


@dataclass(frozen=True, slots=True)
class Deferred:
    """Text whose variables are read on use, so a command needs only those that it uses."""

    template: str
    place: Place | None = field(default=None, compare=False)

    @property
    def is_literal(self) -> bool:
        return VARIABLE.search(self.template) is None

    def get(self) -> str:
        return expand(self.template, self.place)

    def __str__(self) -> str:
        return redact(self.template)


@dataclass(frozen=True, slots=True, repr=False)
class Secret(Deferred):
    def get(self) -> str:
        value = expand(self.template, self.place)
        if len(value) >= _SHORTEST_SECRET:
            _revealed.add(value)
        return value

    def __str__(self) -> str:
        return "***"

    def __repr__(self) -> str:
        return "Secret(***)"
