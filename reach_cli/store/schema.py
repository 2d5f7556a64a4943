"""Every table, and the steps that bring an older store up to date."""

import pkgutil
from functools import cache
from importlib import import_module

from reach_cli.core.errors import ReachError
from reach_cli.store import records
from reach_cli.store.table import GUARD, Table

MIGRATIONS: tuple[tuple[str, ...], ...] = ()
"""Entry n takes a store from version n + 1 to the next, in SQL that both databases accept.

Tables and indexes that a store lacks are made after the steps have run.
"""


def current_version() -> int:
    return len(MIGRATIONS) + 1


def steps_from(version: int, store_name: str) -> list[str]:
    """The SQL that upgrades a store; version 0 is an empty one."""
    if version > current_version():
        raise ReachError(
            f"{store_name} has format {version}, and this reach reads up to {current_version()}",
            help="upgrade reach; the store was not changed",
        )
    return [sql for step in MIGRATIONS[version - 1 :] for sql in step] if version else []


@cache
def all_tables() -> tuple[Table, ...]:
    modules = pkgutil.iter_modules(records.__path__, f"{records.__name__}.")
    return (GUARD, *(table for module in modules for table in import_module(module.name).TABLES))
