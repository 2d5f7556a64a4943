"""Random keys that every process on one store shares."""

import os

from reach_cli.core.store import Store
from reach_cli.store.table import Table

TABLES = (Table("signing_keys", {"name": str, "value": str}, ("name",)),)


async def signing_key(store: Store, name: str) -> bytes:
    _, [row] = await store.transact(
        (
            "INSERT INTO signing_keys VALUES (?, ?) ON CONFLICT DO NOTHING",
            (name, os.urandom(32).hex()),
        ),
        ("SELECT value FROM signing_keys WHERE name = ?", (name,)),
    )
    return bytes.fromhex(row[0])
