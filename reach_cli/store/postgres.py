"""The store in Postgres. Transactions that arrive together share a round trip and a commit."""

import asyncio
import random
from collections import deque
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from typing import Any

import psycopg
from psycopg.conninfo import conninfo_to_dict

from reach_cli.core.errors import Conflict, ReachError, StoreUnavailable, TooLarge
from reach_cli.core.secrets import redact
from reach_cli.core.store import Row, Statement
from reach_cli.core.tasks import Tasks
from reach_cli.store.postgres_connection import APPLICATION, Connection, Refused
from reach_cli.store.postgres_schema import migrate
from reach_cli.store.postgres_values import Query, query

_MOST_SHARING = 128
_SHARED_SECONDS = 4
_LONGEST_SECONDS = 60
_DEADLOCK_TRIES = 5

_ALONE = {
    "default_transaction_isolation": "read committed",
    "lock_timeout": "3s",
    "statement_timeout": f"{_LONGEST_SECONDS}s",
    # Plans are kept, and one made while a table was small would go on scanning all of it.
    "enable_seqscan": "off",
    "enable_bitmapscan": "off",
    "jit": "off",
    "max_parallel_workers_per_gather": "0",
}
# Whatever would hold the others up is taken out of the shared commit and run alone.
_SHARING = _ALONE | {"lock_timeout": "10ms", "statement_timeout": "500ms"}

_DEADLOCKED, _LOCKED, _TOO_SLOW = "40P01", "55P03", "57014"
_CURES = {
    "08": "check that Postgres runs, and check `state.url`",
    "25": "point `state.url` at the primary, or add ?target_session_attrs=read-write",
    "40": "try again",
    "42501": "let this role create and use tables in the database",
    "53": "free some disk space or connections on the server; nothing stored earlier is lost",
    "55": "another program holds rows locked; see pg_stat_activity",
    "57": "try again once the server is back",
    "58": "check the server's disk",
}

# A process that was frozen in the middle of sending would otherwise keep its locks for good.
_END_FROZEN = query(
    "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE application_name = ?"
    " AND datname = current_database() AND usename = current_user AND backend_xid IS NOT NULL"
    " AND wait_event_type = 'Client' AND xact_start < now() - interval '2s'",
    [APPLICATION],
)

_Rows = list[list[Row]]
_Waiting = tuple[list[Query], "asyncio.Future[_Rows]"]
_FAULTS = (Refused, psycopg.OperationalError, TimeoutError)


class _Pool:
    def __init__(self, url: str, settings: Mapping[str, str], size: int) -> None:
        self._url, self._settings = url, settings
        self._idle: list[Connection] = []
        self._room = asyncio.Semaphore(size)
        self._failed_to_connect: Exception | None = None

    @asynccontextmanager
    async def connection(self) -> AsyncIterator[Connection]:
        earlier_failure = self._failed_to_connect
        async with self._room:
            # Those who queued behind a failed attempt do not each wait for one of their own.
            if self._failed_to_connect and self._failed_to_connect is not earlier_failure:
                raise psycopg.OperationalError(str(self._failed_to_connect))
            connection = await self._take()
            try:
                yield connection
            finally:
                self._idle.append(connection)

    async def _take(self) -> Connection:
        while self._idle:
            if (connection := self._idle.pop()).is_usable():
                return connection
            connection.close()
        try:
            return await Connection.open(self._url, self._settings)
        except (psycopg.OperationalError, TimeoutError) as error:
            self._failed_to_connect = error
            raise

    async def run(self, queries: Sequence[Query], patience: float = _LONGEST_SECONDS + 5) -> _Rows:
        async with self.connection() as connection:
            return await connection.run(queries, patience)

    def close(self) -> None:
        while self._idle:
            self._idle.pop().close()


class PostgresStore:
    def __init__(self, url: str) -> None:
        self.name = _name_of(url)
        self._url = url
        self._shared = _Pool(url, _SHARING, 1)
        self._alone = _Pool(url, _ALONE, 3)
        self._readers = _Pool(url, _ALONE, 4)
        self._waiting: deque[_Waiting] = deque()
        self._writing = False
        self._tasks = Tasks()

    @classmethod
    async def open(cls, url: str) -> "PostgresStore":
        store = cls(url)
        try:
            await migrate(url, store.name)
        except _FAULTS as error:
            raise store._explained(error) from None
        return store

    def _explained(self, error: Exception) -> Exception:
        state = error.state if isinstance(error, Refused) else "08" * isinstance(error, _FAULTS)
        if state.startswith("23"):
            return Conflict("the stored record has changed meanwhile")
        if state.startswith("54"):
            return TooLarge("an id or name is too long to store", help="keep it under 2,000 bytes")
        if cure := _CURES.get(state) or _CURES.get(state[:2]):
            reason = str(error).partition("\n")[0].rpartition("failed: ")[2] or "it did not answer"
            message = redact(f"cannot use the store {self.name}: {' '.join(reason.split())}")
            return StoreUnavailable(message, help=cure, retry_after=1)
        return error

    async def transact(self, *statements: Statement) -> _Rows:
        if not statements:
            return []
        result: asyncio.Future[_Rows] = asyncio.get_running_loop().create_future()
        self._waiting.append(([query(*statement) for statement in statements], result))
        if not self._writing:
            self._writing = True
            self._tasks.start(self._write_waiting())
        return await result

    async def _write_waiting(self) -> None:
        waiting, most = self._waiting, _MOST_SHARING
        try:
            while waiting:
                most = await self._write(
                    [waiting.popleft() for _ in range(min(most, len(waiting)))]
                )
        finally:
            self._writing = False

    async def _write(self, batch: list[_Waiting]) -> int:
        """Commit the batch, or put back what may still work. Gives the size of the next."""
        try:
            rows = await self._shared.run([q for each, _ in batch for q in each], _SHARED_SECONDS)
        except Refused as refusal:
            before = _transactions_before(batch, refusal.position)
            if before:
                # They may be why it was refused, so it is judged once they are committed.
                self._waiting.extendleft(reversed(batch))
                return before
            self._waiting.extendleft(reversed(batch[1:]))
            if refusal.state in (_DEADLOCKED, _LOCKED, _TOO_SLOW):
                self._tasks.start(self._write_alone(*batch[0]))
            else:
                _settle(batch[0][1], self._explained(refusal))
        except Exception as error:
            while self._waiting:
                batch.append(self._waiting.popleft())
            for _, result in batch:
                _settle(result, self._explained(error))
        else:
            start = 0
            for queries, result in batch:
                _settle(result, rows[start : (start := start + len(queries))])
        return _MOST_SHARING

    async def _write_alone(self, queries: list[Query], result: "asyncio.Future[_Rows]") -> None:
        try:
            for tries_left in reversed(range(_DEADLOCK_TRIES)):
                try:
                    return _settle(result, await self._alone.run(queries))
                except Refused as refusal:
                    if tries_left and refusal.state == _DEADLOCKED:
                        await asyncio.sleep(random.uniform(0, 0.05))
                    elif not (tries_left and refusal.state == _LOCKED and await self._unfreeze()):
                        raise
        except Exception as error:
            _settle(result, self._explained(error))

    async def _unfreeze(self) -> bool:
        [ended] = await self._readers.run([_END_FROZEN])
        return bool(ended)

    async def read(self, sql: str, *parameters: Any) -> list[Row]:
        try:
            return (await self._readers.run([query(sql, parameters)]))[0]
        except _FAULTS as error:
            raise self._explained(error) from None

    async def close(self) -> None:
        await self._tasks.drain(_SHARED_SECONDS)
        await self._tasks.cancel()
        for pool in (self._shared, self._alone, self._readers):
            pool.close()


def _name_of(url: str) -> str:
    parts = None
    with suppress(psycopg.ProgrammingError):  # Its message would quote the password.
        parts = conninfo_to_dict(url)
    if parts is None or "@" in str(parts.get("host")) or "@" in str(parts.get("dbname")):
        raise ReachError(
            "`state.url` is not a Postgres URL",
            help="write postgresql://USER:PASSWORD@HOST:5432/DATABASE,"
            " with any of @:/?% in the password percent-encoded",
        )
    return f"{parts.get('host', '')}:{parts.get('port', 5432)}/{parts.get('dbname', '')}"


def _transactions_before(batch: list[_Waiting], position: int) -> int:
    count = 0
    while (position := position - len(batch[count][0])) >= 0:
        count += 1
    return count


def _settle(result: "asyncio.Future[_Rows]", outcome: _Rows | Exception) -> None:
    if result.done():
        return
    if isinstance(outcome, Exception):
        result.set_exception(outcome)
    else:
        result.set_result(outcome)
