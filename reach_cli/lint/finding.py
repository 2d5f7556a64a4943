"""What a rule reports."""

from collections.abc import Callable, Collection, Hashable, Iterable, Iterator
from dataclasses import dataclass
from typing import TypeVar

from reach_cli.core.errors import did_you_mean
from reach_cli.core.place import Place

T = TypeVar("T")

_LISTED = 8


@dataclass(frozen=True, slots=True)
class Finding:
    message: str
    place: Place
    help: str | None = None
    related: tuple[tuple[Place, str], ...] = ()
    """Other places involved, each with a label."""
    sought: str | None = None
    """A name that nothing declares. Not reported while a faulty file may be declaring it."""
    lacking: bool = False
    """Says that something is left out. Not reported while its own file is partly unreadable."""


def unknown(kind: str, name: str, known: Collection[str], place: Place) -> Iterator[Finding]:
    """A finding, unless `name` is among the `known` ones of its kind."""
    if name in known:
        return
    choices = f"use one of: {', '.join(sorted(known))}" if 0 < len(known) <= _LISTED else None
    help = did_you_mean(name, known) or choices or f"declare that {kind}, or remove this reference"
    yield Finding(f'there is no {kind} "{name}"', place, help, sought=name)


def repeats(things: Iterable[T], key: Callable[[T], Hashable]) -> Iterator[tuple[T, T]]:
    """Each thing whose key has been seen, with the first that had it."""
    seen: dict[Hashable, T] = {}
    for thing in things:
        first = seen.setdefault(key(thing), thing)
        if first is not thing:
            yield thing, first
