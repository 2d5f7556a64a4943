"""The newest OAuth refresh token of each grant, for providers that replace it on every use."""

from reach_cli.core.store import Store
from reach_cli.store.patience import patiently
from reach_cli.store.table import Table

TABLES = (Table("refresh_tokens", {"name": str, "sealed": str}, ("name",)),)


class StoredRefreshTokens:
    def __init__(self, store: Store) -> None:
        self._store = store

    async def get(self, name: str) -> str | None:
        rows = await self._store.read("SELECT sealed FROM refresh_tokens WHERE name = ?", name)
        return rows[0][0] if rows else None

    async def put(self, name: str, sealed: str) -> None:
        """It is the only copy, so this waits for a store that is away."""
        sql = (
            "INSERT INTO refresh_tokens VALUES (?, ?)"
            " ON CONFLICT (name) DO UPDATE SET sealed = excluded.sealed"
        )
        await patiently(lambda: self._store.transact((sql, (name, sealed))))
