"""For the commands that work on a project's store."""

import shlex
from collections.abc import Awaitable, Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, TypeVar

import typer

from reach_cli.cli.options import HERE, Format

if TYPE_CHECKING:
    from reach_cli.core.store import Store

T = TypeVar("T")

ByOption = Annotated[str | None, typer.Option(help="Who does it; your login name when absent.")]
LimitOption = Annotated[int, typer.Option(min=1, max=10**9, help="At most this many.")]
UserFilter = Annotated[str | None, typer.Option(help="Only for this `user_id`.")]


def with_store(config: Path, db: Path | None, work: Callable[["Store"], Awaitable[T]]) -> T:
    import asyncio

    from reach_cli.config.project import project_root, read_settings
    from reach_cli.wiring import open_store

    async def run() -> T:
        async with open_store(project_root(config), read_settings(config), db) as store:
            return await work(store)

    return asyncio.run(run())


def show_listing(
    name: str,
    found: Sequence[T],
    limit: int,
    output: Format,
    show: Callable[[Sequence[T]], None],
    *,
    empty: str,
    view: Callable[[T], object] = lambda each: each,
) -> None:
    """`found` holds one more than `limit` if there are more."""
    from reach_cli.cli.output import note, show_json

    if output is Format.JSON:
        show_json({name: [view(each) for each in found[:limit]]})
    elif found:
        show(found[:limit])
    else:
        note(empty)
    if found[limit:]:
        note(f"There are more than these {limit}; raise --limit to see them.")


def same_store(config: Path, db: Path | None) -> str:
    """The options that make a suggested command work on the store that this one did."""
    given = (("-c", config != HERE and config), ("--db", db))
    return "".join(f" {option} {shlex.quote(str(path))}" for option, path in given if path)


def decider(by: str | None) -> str:
    """How a decision made on the command line is signed: `--by`, or the login name."""
    import getpass

    from reach_cli.core.errors import ReachError

    try:
        return f"cli:{by or getpass.getuser()}"
    except (KeyError, OSError):
        raise ReachError("this account has no name", help="say who decides with --by") from None
