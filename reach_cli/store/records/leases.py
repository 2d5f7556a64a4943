"""Which processes are alive, and which of them does a job that only one may do."""

import time
from pathlib import Path

from filelock import FileLock, Timeout

from reach_cli.core.store import Store
from reach_cli.core.turn import new_id
from reach_cli.store.table import Table

LEASE_SECONDS = 10.0

TABLES = (
    Table("leases", {"owner": str, "expires_at": float}, ("owner",)),
    Table("duties", {"name": str, "owner": str}, ("name",)),
)


def owner_is_gone(column: str = "owner") -> str:
    """SQL that is true of a row with no owner, or with one whose lease has been revoked."""
    return f"NOT EXISTS (SELECT 1 FROM leases AS held WHERE held.owner = {column})"


class Lease:
    """This process's sign of life. It goes by real time, whatever clock the turns use.

    Being wrongly taken for dead is safe: whoever takes a row over changes its owner in the same
    statement, and the old owner's writes are conditional on still owning it.
    """

    def __init__(self, store: Store, lock_dir: Path | None = None) -> None:
        """Processes that share a `lock_dir` notice a death at once, not when the lease ends."""
        self.owner = new_id("p")
        self.processes = 1
        """How many are alive on this store, as last seen."""
        self._store = store
        self._lock_dir = lock_dir
        self._lock = self._lock_of(self.owner)
        self._expires_at = 0.0
        self._unbroken_since = time.time()
        if self._lock:
            self._lock.acquire()

    def _lock_of(self, owner: str) -> FileLock | None:
        return FileLock(self._lock_dir / owner, thread_local=False) if self._lock_dir else None

    @property
    def is_held(self) -> bool:
        return time.time() < self._expires_at

    @property
    def sees_deaths(self) -> bool:
        """Whether a process whose lease is gone is certainly dead, and not just paused."""
        return self._lock_dir is not None

    async def renew(self) -> None:
        expires_at = time.time() + LEASE_SECONDS
        await self._store.transact(
            (
                "INSERT INTO leases VALUES (?, ?)"
                " ON CONFLICT (owner) DO UPDATE SET expires_at = excluded.expires_at",
                (self.owner, expires_at),
            )
        )
        if self._expires_at and not self.is_held:
            self._unbroken_since = time.time()
        self._expires_at = expires_at

    async def revoke_the_dead(self) -> None:
        others = await self._store.read("SELECT * FROM leases WHERE owner <> ?", self.owner)
        alive = 1
        for other in others:
            if not self._has_died(other["owner"], other["expires_at"]):
                alive += other["expires_at"] > time.time()
            else:
                await self._store.transact(
                    ("DELETE FROM leases WHERE owner = ? AND expires_at = ?", (other[0], other[1]))
                )
        self.processes = alive

    def _has_died(self, owner: str, expires_at: float) -> bool:
        if lock := self._lock_of(owner):
            try:
                with lock.acquire(blocking=False):
                    pass
            except Timeout:
                return False
            Path(lock.lock_file).unlink(missing_ok=True)
            return True
        # After the store was away nobody could renew, so everybody gets time to.
        now = time.time()
        return expires_at < now and self.is_held and now - self._unbroken_since > LEASE_SECONDS / 2

    async def living_owners(self) -> set[str]:
        return {row[0] for row in await self._store.read("SELECT owner FROM leases")}

    async def holds_duty(self, name: str) -> bool:
        """Whether this process is the one that does `name`; it takes over from a dead one."""
        [rows] = await self._store.transact(
            (
                "INSERT INTO duties VALUES (?, ?) ON CONFLICT (name) DO UPDATE"
                " SET owner = excluded.owner"
                f" WHERE duties.owner = excluded.owner OR {owner_is_gone('duties.owner')}"
                " RETURNING 1",
                (name, self.owner),
            )
        )
        return bool(rows)

    async def release(self) -> None:
        try:
            await self._store.transact(("DELETE FROM leases WHERE owner = ?", (self.owner,)))
        finally:
            if self._lock:
                self._lock.release()
                Path(self._lock.lock_file).unlink(missing_ok=True)
