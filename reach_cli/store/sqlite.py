"""The store in one SQLite file. Transactions that arrive together share a commit."""

import asyncio
import sqlite3
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from reach_cli.core.errors import Conflict, ReachError, StoreUnavailable
from reach_cli.core.store import Row, Statement
from reach_cli.store import schema

_LOCK_SECONDS = 5.0
_LARGEST_BATCH = 128
_CHECKPOINT_TRANSACTIONS = 4000
_LONGEST_LOG_PAGES = 40_000
_CURES = {
    "SQLITE_BUSY": "another program holds it locked; close that program",
    "SQLITE_FULL": "free some disk space; nothing stored earlier is lost",
    "SQLITE_IOERR": "check the disk and its free space",
    "SQLITE_NOTADB": "name a reach store, or move this file away to start an empty one",
    "SQLITE_CORRUPT": "restore a backup, or save what can be read with sqlite3's .recover",
    "SQLITE_READONLY": "give this user write access to the file and its folder",
    "SQLITE_CANTOPEN": "give this user write access to the file and its folder",
}

_Waiting = tuple[Sequence[Statement], "asyncio.Future[list[list[Row]]]"]


def _kind(error: sqlite3.Error) -> str:
    return "_".join(getattr(error, "sqlite_errorname", "").split("_")[:2])


class SqliteStore:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._waiting: list[_Waiting] = []
        self._writing: asyncio.Task[None] | None = None
        self._committer = ThreadPoolExecutor(1, "reach-commit")
        self._since_checkpoint = 0
        self._checkpoint: asyncio.Task[None] | None = None
        self._readers: list[sqlite3.Connection] = []
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch(mode=0o600)
        try:
            self._migrate()
            self._writer = self._connect()
            # Waiting for a lock must not stop the event loop, so _begin waits instead.
            self._writer.execute("PRAGMA busy_timeout = 0")
        except sqlite3.Error as error:
            raise self._explained(error) from None

    def _connect(self) -> sqlite3.Connection:
        connection = sqlite3.connect(
            self.path, timeout=_LOCK_SECONDS, isolation_level=None, check_same_thread=False
        )
        connection.row_factory = sqlite3.Row
        connection.executescript(
            "PRAGMA temp_store = MEMORY;"
            "PRAGMA synchronous = NORMAL; PRAGMA secure_delete = ON; PRAGMA cache_size = -16000;"
            f"PRAGMA wal_autocheckpoint = {_LONGEST_LOG_PAGES}"
        )
        return connection

    def _migrate(self) -> None:
        with closing(self._connect()) as connection:
            if _version(connection) == schema.current_version():
                return
            from filelock import FileLock
            from sqlite_utils import Database

            with FileLock(f"{self.path}.lock"):
                if not _version(connection) and _has_tables(connection):
                    raise ReachError(
                        f"{self.path} is another program's database",
                        help="name a reach store, such as .reach/state.db; nothing was changed",
                    )
                steps = schema.steps_from(_version(connection), str(self.path))
                connection.execute("PRAGMA journal_mode = WAL")
                database = Database(connection, execute_plugins=False)
                with database.atomic():
                    for sql in steps:
                        database.execute(sql)
                    for table in schema.all_tables():
                        key = table.key[0] if len(table.key) == 1 else table.key
                        database.create_table(
                            table.name, dict(table.columns), pk=key, if_not_exists=True
                        )
                        for sql in table.index_statements():
                            database.execute(sql)
                    database.execute(f"PRAGMA user_version = {schema.current_version()}")

    def _explained(self, error: Exception) -> Exception:
        if isinstance(error, sqlite3.IntegrityError):
            return Conflict("the stored record has changed meanwhile")
        if isinstance(error, sqlite3.Error) and _kind(error) in _CURES:
            return StoreUnavailable(
                f"cannot use the store {self.path}: {error}",
                help=_CURES[_kind(error)],
                retry_after=1,
            )
        return error

    async def transact(self, *statements: Statement) -> list[list[Row]]:
        loop = asyncio.get_running_loop()
        result: asyncio.Future[list[list[Row]]] = loop.create_future()
        self._waiting.append((statements, result))
        if self._writing is None:
            self._writing = loop.create_task(self._write_waiting())
        return await result

    async def _write_waiting(self) -> None:
        try:
            while self._waiting:
                await self._let_others_join()
                batch, self._waiting = self._waiting, []
                await self._write(batch)
                await self._keep_log_short(len(batch))
        finally:
            self._writing = None

    async def _let_others_join(self) -> None:
        """Yields while the event loop has more to add: a commit costs about the same for many."""
        joined = 0
        while joined < len(self._waiting) < _LARGEST_BATCH:
            joined = len(self._waiting)
            await asyncio.sleep(0)
            await asyncio.sleep(0)

    async def _keep_log_short(self, transactions: int) -> None:
        """Most of the log is copied while writing goes on; only the last of it holds writers."""
        self._since_checkpoint += transactions
        if self._checkpoint is None:
            if self._since_checkpoint > _CHECKPOINT_TRANSACTIONS:
                self._checkpoint = asyncio.create_task(self._copy_log(passes=2))
        elif self._checkpoint.done():
            await self._copy_log(passes=1)
            self._checkpoint, self._since_checkpoint = None, 0

    async def _copy_log(self, passes: int) -> None:
        with suppress(StoreUnavailable):
            for _ in range(passes):
                await self.read("PRAGMA wal_checkpoint(PASSIVE)")

    async def _write(self, batch: list[_Waiting]) -> None:
        # Statements run here, on cached pages: a thread would queue for the GIL after each one.
        # Only the commit, which waits for the disk, leaves the event loop.
        try:
            outcomes = await self._execute([statements for statements, _ in batch])
            await asyncio.get_running_loop().run_in_executor(self._committer, self._writer.commit)
        except Exception as error:
            with suppress(sqlite3.Error):
                self._writer.rollback()
            outcomes = [self._explained(error)] * len(batch)
        for (_, result), outcome in zip(batch, outcomes, strict=True):
            if result.done():
                continue
            if isinstance(outcome, Exception):
                result.set_exception(outcome)
            else:
                result.set_result(outcome)

    async def _begin(self) -> None:
        deadline = time.monotonic() + _LOCK_SECONDS
        while True:
            try:
                self._writer.execute("BEGIN IMMEDIATE")
                return
            except sqlite3.OperationalError as error:
                if _kind(error) != "SQLITE_BUSY" or time.monotonic() > deadline:
                    raise
            await asyncio.sleep(0.001)

    async def _execute(self, transactions: list[Sequence[Statement]]) -> list[Any]:
        """All together; one by one only if one of them fails, which is rare."""
        await self._begin()
        execute = self._writer.cursor().execute
        try:
            return [[execute(*statement).fetchall() for statement in each] for each in transactions]
        except Exception:
            self._writer.rollback()
        await self._begin()
        return [self._attempt(each) for each in transactions]

    def _attempt(self, statements: Sequence[Statement]) -> list[list[Row]] | Exception:
        """A failure undoes these statements, and leaves the earlier ones standing."""
        execute = self._writer.cursor().execute
        execute("SAVEPOINT one")
        outcome: list[list[Row]] | Exception
        try:
            outcome = [execute(sql, parameters).fetchall() for sql, parameters in statements]
        except Exception as error:
            if not self._writer.in_transaction:
                raise
            execute("ROLLBACK TO one")
            outcome = self._explained(error)
        execute("RELEASE one")
        return outcome

    async def read(self, sql: str, *parameters: Any) -> list[Row]:
        return await asyncio.to_thread(self._read, sql, parameters)

    def _read(self, sql: str, parameters: Sequence[Any]) -> list[Row]:
        try:
            try:
                connection = self._readers.pop()
            except IndexError:
                connection = self._connect()
            try:
                return connection.execute(sql, parameters).fetchall()
            finally:
                self._readers.append(connection)
        except sqlite3.Error as error:
            raise self._explained(error) from None

    async def close(self) -> None:
        for task in (self._writing, self._checkpoint):
            if task:
                await task
        self._committer.shutdown()
        for connection in self._readers:
            connection.close()
        if self._writer.total_changes:
            # The log still holds the rows that were deleted.
            with suppress(sqlite3.Error):
                self._writer.executescript(
                    "PRAGMA busy_timeout = 1000; PRAGMA wal_checkpoint(TRUNCATE)"
                )
        self._writer.close()


def _has_tables(connection: sqlite3.Connection) -> bool:
    return bool(connection.execute("SELECT 1 FROM sqlite_master LIMIT 1").fetchall())


def _version(connection: sqlite3.Connection) -> int:
    return int(connection.execute("PRAGMA user_version").fetchone()[0])
