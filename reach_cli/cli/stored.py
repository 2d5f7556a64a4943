"""For the commands that work on a project's store."""

from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:
    from reach_cli.core.store import Store

T = TypeVar("T")


def with_store(config: Path, db: Path | None, work: Callable[["Store"], Awaitable[T]]) -> T:
    import asyncio

    from reach_cli.config.project import project_root, read_settings
    from reach_cli.wiring import open_store

    async def run() -> T:
        async with open_store(project_root(config), read_settings(config), db) as store:
            return await work(store)

    return asyncio.run(run())


def decider(by: str | None) -> str:
    """How a decision made on the command line is signed: `--by`, or the login name."""
    import getpass

    from reach_cli.core.errors import ReachError

    try:
        return f"cli:{by or getpass.getuser()}"
    except (KeyError, OSError):
        raise ReachError("this account has no name", help="say who decides with --by") from None
