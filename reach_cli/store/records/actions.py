"""Actions. Every change is made to the revision that was read, so no two can cross."""

from collections.abc import Callable, Sequence
from dataclasses import fields
from typing import Any

import orjson

from reach_cli.core.action import Action, ActionStatus, Progress
from reach_cli.core.errors import Conflict, NotFound
from reach_cli.core.store import Row, Statement, Store
from reach_cli.store.prefixes import only_one, starting_with
from reach_cli.store.records.leases import owner_is_gone
from reach_cli.store.table import Index, Table, require

REPEAT_SECONDS = 86400

OPEN = "('awaiting_approval', 'pending', 'unknown')"
_JSON = ("arguments", "result", "progress", "history")
_FLAGS = ("is_question", "pretend", "in_doubt", "forgotten")
_NUMBERS = {
    **dict.fromkeys(("created_at", "expires_at", "due_at", "finished_at"), float),
    **dict.fromkeys((*_FLAGS, "revision"), int),
}
_COLUMNS = {field.name: _NUMBERS.get(field.name, str) for field in fields(Action)}
_CHANGING = [name for name in _COLUMNS if name not in ("id", "definition")]

TABLES = (
    Table(
        "actions",
        _COLUMNS,
        ("id",),
        (
            Index(("fingerprint",), where=f"status IN {OPEN}", unique=True),
            Index(("fingerprint", "source_ref"), unique=True),
            Index(("due_at",), where="due_at IS NOT NULL"),
            Index(("status", "id")),
        ),
        forget={
            "unsent actions cancelled": "UPDATE actions SET status = 'rejected',"
            " decided_by = 'reach forget', due_at = NULL,"
            " revision = revision + 1 WHERE :person AND status IN ('awaiting_approval', 'pending')"
            " AND owner IS NULL AND in_doubt = 0 RETURNING 1",
            "actions stripped of personal data": "UPDATE actions SET arguments = '{}',"
            " result = 'null', error = NULL, note = NULL, fingerprint = NULL, user_id = '',"
            " session_id = '', forgotten = 1, revision = revision + 1"
            f" WHERE :person AND status NOT IN {OPEN} RETURNING 1",
            "actions to be stripped once settled": "UPDATE actions SET forgotten = 1,"
            " revision = revision + 1 WHERE :person RETURNING 1",
            "actions that may have gone through": "SELECT id FROM actions WHERE :person",
        },
    ),
)

_STILL_COUNTS = f"(status IN {OPEN} OR (status = 'success' AND finished_at > ?))"


def _stored(action: Action, name: str) -> Any:
    value = getattr(action, name)
    if name in _JSON:
        return orjson.dumps(value).decode()
    return value if value is None else _COLUMNS[name](value)


def _action(row: Row) -> Action:
    values = {name: orjson.loads(row[name]) if name in _JSON else row[name] for name in _COLUMNS}
    values["status"], values["progress"] = (
        ActionStatus(row["status"]),
        Progress(**values["progress"]),
    )
    values |= {name: bool(row[name]) for name in _FLAGS}
    return Action(**values)


class ActionRecords:
    def __init__(self, store: Store) -> None:
        self._store = store

    async def add(self, action: Action, gist: str, also: Sequence[Statement] = ()) -> bool:
        """False, with nothing written, if the same thing has just been asked for or done."""
        insert = (
            f"INSERT INTO actions ({', '.join(_COLUMNS)}) VALUES ({', '.join('?' * len(_COLUMNS))})"
            " ON CONFLICT DO NOTHING",
            [_stored(action, name) for name in _COLUMNS],
        )
        checks = [require("EXISTS (SELECT 1 FROM actions WHERE id = ?)", action.id)]
        if action.status is ActionStatus.PENDING:
            # After the insert, which waits for a twin that is succeeding at this moment.
            since = action.created_at - REPEAT_SECONDS
            twins = f"actions WHERE fingerprint BETWEEN ? AND ? AND id != ? AND {_STILL_COUNTS}"
            values = (*starting_with(gist), action.id, since)
            checks.append(require(f"NOT EXISTS (SELECT 1 FROM {twins})", *values))
        try:
            # `also` first: what SQLite rolls back can stay in free pages, after a `forget` too.
            await self._store.transact(*also, insert, *checks)
        except Conflict:
            return False
        return True

    async def save(self, action: Action) -> bool:
        """False if it has changed since it was read."""
        action.revision += 1
        [rows] = await self._store.transact(
            (
                f"UPDATE actions SET {', '.join(f'{name} = ?' for name in _CHANGING)}"
                " WHERE id = ? AND revision = ? RETURNING 1",
                [*(_stored(action, name) for name in _CHANGING), action.id, action.revision - 1],
            )
        )
        return bool(rows)

    async def change(self, action_id: str, edit: Callable[[Action], object]) -> Action:
        """Apply `edit` to the newest revision, however often that takes."""
        while True:
            action = await self.get(action_id)
            edit(action)
            if await self.save(action):
                return action

    async def get(self, action_id: str) -> Action:
        if found := await self._where("id = ?", action_id):
            return found[0]
        raise no_such_action(action_id)

    async def several(self, ids: Sequence[str]) -> list[Action]:
        """In the order of `ids`, without those that have been deleted."""
        found = await self._where(f"id IN ({', '.join('?' * len(ids))})", *ids) if ids else []
        return sorted(found, key=lambda action: ids.index(action.id))

    async def like(self, gist: str, source_ref: str, now: float) -> list[Action]:
        """Actions with this gist that are open, from this source, or a recent success."""
        return await self._where(
            f"fingerprint BETWEEN ? AND ? AND (source_ref = ? OR {_STILL_COUNTS}) ORDER BY id DESC",
            *starting_with(gist),
            source_ref,
            now - REPEAT_SECONDS,
        )

    async def last_success(self, like: Action) -> Action | None:
        """The newest real success of the same tool and tenant that still has its arguments."""
        found = await self._where(
            "status = 'success' AND tool = ? AND tenant = ? AND pretend = 0 AND forgotten = 0"
            " ORDER BY id DESC LIMIT 1",
            like.tool,
            like.tenant,
        )
        return found[0] if found else None

    async def find(self, prefix: str) -> Action:
        """By its id, or by a start of it that no other has."""
        found = await self._where("id BETWEEN ? AND ? LIMIT 2", *starting_with(prefix))
        return only_one(found, "action", prefix, "reach actions list")

    async def newest(
        self, limit: int, *, before: str | None = None, **equal: str | None
    ) -> list[Action]:
        """Those whose columns equal the given values; `before` is an id to page from."""
        tests = {f"{name} = ?": value for name, value in equal.items()} | {"id < ?": before}
        given = {test: value for test, value in tests.items() if value is not None}
        condition = " AND ".join(given) or "1 = 1"
        return await self._where(f"{condition} ORDER BY id DESC LIMIT ?", *given.values(), limit)

    async def due(self, now: float, owner: str, limit: int, *, only_pretend: bool) -> list[str]:
        """Those with something to be done, unless another living process is doing it."""
        rows = await self._store.read(
            "SELECT id FROM actions WHERE due_at <= ? AND pretend >= ?"
            f" AND (owner = ? OR {owner_is_gone('actions.owner')}) ORDER BY due_at LIMIT ?",
            now,
            int(only_pretend),
            owner,
            limit,
        )
        return [row[0] for row in rows]

    async def owner_has_gone(self, action: Action) -> bool:
        return not await self._store.read("SELECT 1 FROM leases WHERE owner = ?", action.owner)

    async def delete_ended(self, before: float, now: float, action_id: str | None = None) -> int:
        """It spares what still guards against a repeat, and what a held reply waits for."""
        [rows] = await self._store.transact(
            (
                f"DELETE FROM actions WHERE status NOT IN {OPEN} AND created_at <= ?"
                " AND NOT (status = 'success' AND finished_at > ? AND fingerprint IS NOT NULL)"
                " AND id NOT IN (SELECT action_id FROM awaited_actions)"
                f"{' AND id = ?' if action_id else ''} RETURNING 1",
                (before, now - REPEAT_SECONDS, *([action_id] if action_id else [])),
            )
        )
        return len(rows)

    async def _where(self, condition: str, *parameters: Any) -> list[Action]:
        rows = await self._store.read(f"SELECT * FROM actions WHERE {condition}", *parameters)
        return [_action(row) for row in rows]


def no_such_action(action_id: str) -> NotFound:
    return NotFound(
        f'there is no action "{action_id[:80]}"', help="see them all: reach actions list"
    )
