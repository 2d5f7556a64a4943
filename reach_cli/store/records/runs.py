"""Workflow runs and their blackboards. Each change is made to the revision that was read."""

from collections.abc import Sequence
from dataclasses import fields
from functools import cache, partial
from typing import Any

import orjson
from pydantic import TypeAdapter

from reach_cli.core.bus import Bus
from reach_cli.core.errors import NotFound
from reach_cli.core.store import Row, Statement, Store
from reach_cli.core.watching import watch
from reach_cli.core.workflow_run import Entry, WorkflowRun
from reach_cli.store.prefixes import only_one, starting_with
from reach_cli.store.table import Index, Table, require

_SWEPT = 1000
_THEIR_RUNS = "run_id IN (SELECT run_id FROM runs WHERE :person) RETURNING 1"
_IS_OVER = "status <> 'running' AND due_at IS NULL AND keep_until < :now"

TABLES = (
    Table(
        "blackboards",
        {
            "run_id": str,
            "name": str,
            "version": int,
            "step": str,
            "attempt": int,
            "value": str,
            "written_at": float,
        },
        ("run_id", "name", "version"),
        expired=f"run_id IN (SELECT run_id FROM runs WHERE {_IS_OVER})",
        forget={"blackboard entries": f"DELETE FROM blackboards WHERE {_THEIR_RUNS}"},
    ),
    Table(
        "run_waits",
        {"run_id": str, "step": str, "waits_for": str, "seen": str, "since": float},
        ("run_id", "step"),
        (Index(("waits_for",)),),
        forget={"waiting steps": f"DELETE FROM run_waits WHERE {_THEIR_RUNS}"},
    ),
    Table(
        "runs",
        {
            "run_id": str,
            "workflow": str,
            "trace_id": str,
            "tenant": str,
            "caller": str,
            "user_id": str,
            "created_at": float,
            "definition": str,
            "message": str,
            "status": str,
            "due_at": float,
            "keep_until": float,
            "finished_at": float,
            "revision": int,
            "data": str,
        },
        ("run_id",),
        (
            Index(("due_at",), where="due_at IS NOT NULL"),
            Index(("trace_id",)),
            Index(("status", "created_at")),
            Index(("created_at",)),
        ),
        expired=f"{_IS_OVER} AND finished_at < :traces"
        " AND NOT EXISTS (SELECT 1 FROM blackboards WHERE blackboards.run_id = runs.run_id)",
        forget={"workflow runs": "DELETE FROM runs WHERE :person RETURNING 1"},
    ),
)

_APART = ("definition", "message")
_IN_DATA = [field.name for field in fields(WorkflowRun) if field.name not in _APART]
_STATUS_NOW = (
    "COALESCE((SELECT status FROM turns WHERE turn_id = waits_for),"
    " (SELECT status FROM actions WHERE id = waits_for),"
    " (SELECT status FROM runs WHERE runs.run_id = waits_for), '')"
)


@cache
def _adapter() -> TypeAdapter[WorkflowRun]:
    return TypeAdapter(WorkflowRun)


def _run_of(row: Row) -> WorkflowRun:
    apart = {"definition": row["definition"], "message": orjson.loads(row["message"])}
    return _adapter().validate_python(orjson.loads(row["data"]) | apart)


def _changing(run: WorkflowRun) -> dict[str, Any]:
    return {
        "status": run.status.value,
        "due_at": run.due_at,
        "keep_until": run.keep_until,
        "finished_at": run.finished_at,
        "revision": run.revision,
        "data": orjson.dumps({name: getattr(run, name) for name in _IN_DATA}).decode(),
    }


def add_run(run: WorkflowRun, entries: Sequence[Entry]) -> list[Statement]:
    message = run.message
    row = _changing(run) | {
        **{name: getattr(run, name) for name in ("run_id", "workflow", "trace_id", "created_at")},
        **{name: getattr(message, name) for name in ("tenant", "caller", "user_id")},
        "definition": run.definition,
        "message": orjson.dumps(message).decode(),
    }
    insert = f"INSERT INTO runs ({', '.join(row)}) VALUES ({', '.join('?' * len(row))})"
    return [(insert, list(row.values())), *_write(run, entries)]


def save_run(run: WorkflowRun, entries: Sequence[Entry] = ()) -> list[Statement]:
    """Their transaction raises Conflict if the run has changed or gone since it was read."""
    run.revision += 1
    row = _changing(run)
    return [
        ("UPDATE runs SET revision = revision WHERE run_id = ?", (run.run_id,)),
        require(
            "EXISTS (SELECT 1 FROM runs WHERE run_id = ? AND revision = ?)",
            run.run_id,
            run.revision - 1,
        ),
        (
            f"UPDATE runs SET {', '.join(f'{name} = ?' for name in row)} WHERE run_id = ?",
            [*row.values(), run.run_id],
        ),
        ("DELETE FROM run_waits WHERE run_id = ?", (run.run_id,)),
        *(
            (
                "INSERT INTO run_waits VALUES (?, ?, ?, ?, ?)",
                (run.run_id, step, state.waits_for, state.seen, run.created_at),
            )
            for step, state in run.steps.items()
            if state.status.is_under_way
        ),
        *_write(run, entries),
    ]


def _write(run: WorkflowRun, entries: Sequence[Entry]) -> list[Statement]:
    sql = "INSERT INTO blackboards VALUES (?, ?, ?, ?, ?, ?, ?)"
    return [
        (sql, (run.run_id, e.key, e.version, e.step, e.attempt, _json(e.value), e.written_at))
        for e in entries
    ]


def _json(value: Any) -> str:
    return orjson.dumps(value).decode()


class Runs:
    def __init__(self, store: Store) -> None:
        self._store = store

    async def get(self, run_id: str) -> WorkflowRun | None:
        return next(iter(await self._where("run_id = ?", run_id)), None)

    async def require(self, run_id: str) -> WorkflowRun:
        if run := await self.get(run_id):
            return run
        raise no_such_run(run_id)

    async def blackboard(self, run_id: str) -> list[Entry]:
        rows = await self._store.read(
            "SELECT name, version, step, attempt, value, written_at FROM blackboards"
            " WHERE run_id = ? ORDER BY name, version",
            run_id,
        )
        return [Entry(r[0], r[1], r[2], r[3], orjson.loads(r[4]), r[5]) for r in rows]

    async def find(self, start: str) -> WorkflowRun:
        """By its id, or by the start of it."""
        found = await self._where("run_id BETWEEN ? AND ? LIMIT 2", *starting_with(start))
        return only_one(found, "run", start, "reach workflow list")

    async def newest(
        self, limit: int, *, before: str | None = None, **equal: str | None
    ) -> list[WorkflowRun]:
        """Those whose columns equal the given values; `before` is an id to page from."""
        tests = {f"{name} = ?": value for name, value in equal.items()} | {"run_id < ?": before}
        given = {test: value for test, value in tests.items() if value is not None}
        condition = " AND ".join(given) or "1 = 1"
        return await self._where(
            f"{condition} ORDER BY run_id DESC LIMIT ?", *given.values(), limit
        )

    async def trace_events(self, trace_id: str) -> list[dict[str, Any]]:
        """What the runs in a trace add to it, each event with the turn that it belongs under."""
        runs = await self._where(f"trace_id = ? LIMIT {_SWEPT}", trace_id)
        return [
            {**event, "run_id": run.run_id, "turn_id": run.turn_id}
            for run in runs
            for event in run.events
        ]

    async def due(self, now: float) -> list[str]:
        """Runs whose time has come, and those with news of something that a step waits for."""
        rows = await self._store.read(
            "SELECT run_id FROM runs WHERE due_at <= ? UNION SELECT run_id FROM run_waits"
            f" WHERE CASE WHEN seen IS NOT NULL THEN seen <> {_STATUS_NOW} ELSE EXISTS"
            " (SELECT 1 FROM events WHERE topic = waits_for AND received_at >= since) END"
            f" LIMIT {_SWEPT}",
            now,
        )
        return [row[0] for row in rows]

    async def at_rest(self, bus: Bus, run_id: str, timeout: float | None) -> WorkflowRun:
        """The run once it is at rest, or as it stands when the time is up."""
        read = partial(self.require, run_id)
        return await watch(bus, [f"run:{run_id}"], read, lambda run: run.is_at_rest, timeout)

    async def waiting_for(self, thing: str) -> list[str]:
        rows = await self._store.read("SELECT run_id FROM run_waits WHERE waits_for = ?", thing)
        return [row[0] for row in rows]

    async def tool_steps_to_run(self) -> list[tuple[str, str]]:
        rows = await self._store.read(
            f"SELECT run_id, step FROM run_waits WHERE waits_for IS NULL LIMIT {_SWEPT}"
        )
        return [(row[0], row[1]) for row in rows]

    async def _where(self, condition: str, *parameters: Any) -> list[WorkflowRun]:
        sql = f"SELECT definition, message, data FROM runs WHERE {condition}"
        return [_run_of(row) for row in await self._store.read(sql, *parameters)]


def no_such_run(run_id: str) -> NotFound:
    return NotFound(f'there is no run "{run_id[:80]}"', help="see them all: reach workflow list")
