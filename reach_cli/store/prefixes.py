"""Finding a record by the start of its id."""

from collections.abc import Sequence
from typing import TypeVar

from reach_cli.core.errors import Conflict, NotFound

T = TypeVar("T")


def starting_with(prefix: str) -> tuple[str, str]:
    """The least and the greatest id with this start."""
    return prefix, prefix and prefix + "z" * 40


def only_one(found: Sequence[T], kind: str, prefix: str, listed_by: str) -> T:
    if not found:
        raise NotFound(f'there is no {kind} "{prefix}"', help=f"see: {listed_by}")
    if found[1:]:
        raise Conflict(f'more than one {kind} starts with "{prefix}"', help="give more of the id")
    return found[0]
