"""A connection that sends a whole transaction, commit included, in one round trip.

So no lock is held while this process thinks. It drives libpq's pipeline mode directly, because
psycopg's cursors cost more for each statement than Postgres does.
"""

import asyncio
import itertools
from collections.abc import Mapping, Sequence

import psycopg
from psycopg.conninfo import conninfo_to_dict, make_conninfo
from psycopg.pq import DiagnosticField, ExecStatus
from psycopg.pq.abc import PGresult

from reach_cli.core.store import Row
from reach_cli.store.postgres_values import Query, in_dialect, query, rows_of

APPLICATION = "reach"
_CONNECT_SECONDS = 3
_DEFAULTS = {"connect_timeout": _CONNECT_SECONDS, "keepalives_idle": 10, "tcp_user_timeout": 10_000}
_MOST_PREPARED = 1000
_ROUTINE = ("23", "40", "55", "57014")
"""A constraint, a deadlock, a lock and a timeout."""


class Refused(Exception):
    """Postgres undid the transaction because of the query at `position`."""

    def __init__(self, result: PGresult, position: int) -> None:
        message = result.error_field(DiagnosticField.MESSAGE_PRIMARY) or result.error_message
        super().__init__(message.decode(errors="replace"))
        # libpq's own errors have no state, and mean that the connection broke.
        self.state = (result.error_field(DiagnosticField.SQLSTATE) or b"08006").decode()
        self.position = position


class Connection:
    def __init__(self, connection: psycopg.AsyncConnection) -> None:
        self._owner, self._pq = connection, connection.pgconn
        self._prepared: dict[object, bytes] = {}
        self._names = (b"s%d" % number for number in itertools.count())
        self._pq.enter_pipeline_mode()

    @classmethod
    async def open(cls, url: str, settings: Mapping[str, str]) -> "Connection":
        given = {**_DEFAULTS, **conninfo_to_dict(url)}
        given |= {"application_name": APPLICATION, "client_encoding": "UTF8"}
        conninfo = make_conninfo("", **given)
        connection = cls(await psycopg.AsyncConnection.connect(conninfo, autocommit=True))
        # Not among the start-up options, which a pooler would refuse.
        changes = [query("SELECT set_config(?, ?, false)", each) for each in settings.items()]
        await connection.run(changes, _CONNECT_SECONDS)
        return connection

    @property
    def encoding(self) -> str:
        return (self._pq.parameter_status(b"server_encoding") or b"").decode()

    def is_usable(self) -> bool:
        """Finds out without a round trip that the server has hung up."""
        try:
            self._pq.consume_input()  # its farewell
            self._pq.consume_input()  # the end of the stream
        except psycopg.OperationalError:
            return False
        return len(self._prepared) < _MOST_PREPARED

    def close(self) -> None:
        self._pq.finish()

    async def run(self, queries: Sequence[Query], patience: float | None) -> list[list[Row]]:
        """One transaction, given up when the server has been silent for `patience` seconds.

        After any error but Refused, nobody knows whether it was committed.
        """
        try:
            steps = self._send(queries)
            results = await self._receive(patience)
        except BaseException:
            self.close()
            raise
        rows: list[list[Row]] = []
        for prepared, result in zip([*steps, None], results, strict=False):
            if result.status == ExecStatus.FATAL_ERROR:
                refusal = Refused(result, min(len(rows), len(queries) - 1))
                if not refusal.state.startswith(_ROUTINE):
                    self.close()  # The primary may have moved, or a table changed its shape.
                raise refusal
            if prepared:
                self._prepared[prepared[0]] = prepared[1]
            else:
                rows.append(rows_of(result))
        return rows

    def _send(self, queries: Sequence[Query]) -> list[tuple[object, bytes] | None]:
        """Gives an entry for each result to come: what it prepares, or None for a query's."""
        steps: list[tuple[object, bytes] | None] = []
        new: dict[object, bytes] = {}
        for form, values in queries:
            name = self._prepared.get(form) or new.get(form)
            if name is None:
                name = new[form] = next(self._names)
                self._pq.send_prepare(name, in_dialect(form[0]), form[1])
                steps.append((form, name))
            self._pq.send_query_prepared(name, values)
            steps.append(None)
        self._pq.pipeline_sync()
        return steps

    async def _receive(self, patience: float | None) -> list[PGresult]:
        pq = self._pq
        results: list[PGresult] = []
        while True:
            async with asyncio.timeout(patience):
                await self._ready(to_write=bool(pq.flush()))
            pq.consume_input()
            ended = False
            while not pq.is_busy():
                result = pq.get_result()
                if result is None:
                    if ended:
                        raise psycopg.OperationalError("the server closed the connection")
                elif result.status == ExecStatus.PIPELINE_SYNC:
                    return results
                else:
                    results.append(result)
                ended = result is None

    async def _ready(self, *, to_write: bool) -> None:
        loop, socket, ready = asyncio.get_running_loop(), self._pq.socket, asyncio.Event()
        loop.add_reader(socket, ready.set)
        if to_write:
            loop.add_writer(socket, ready.set)
        try:
            await ready.wait()
        finally:
            loop.remove_reader(socket)
            if to_write:
                loop.remove_writer(socket)
