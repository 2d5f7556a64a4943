"""Sessions, with what they remember, and users' profiles."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import orjson

from reach_cli.core import bounds
from reach_cli.core.message import Message
from reach_cli.core.store import Row, Statement
from reach_cli.store.table import Index, Table

TABLES = (
    Table(
        "sessions",
        {
            "session_key": str,
            "tenant": str,
            "caller": str,
            "channel": str,
            "user_id": str,
            "session_id": str,
            "last_seq": int,
            "expires_at": float,
            "held_by": str,
            "late_answers": str,
            "summary": str,
            "memory": str,
        },
        ("session_key",),
        expired="expires_at < :now AND held_by IS NULL AND NOT EXISTS (SELECT 1 FROM turns"
        " WHERE turns.session_key = sessions.session_key AND finished_at IS NULL)",
        forget={"sessions": "DELETE FROM sessions WHERE :person RETURNING 1"},
    ),
    Table(
        "profiles",
        {
            "user_key": str,
            "name": str,
            "tenant": str,
            "user_id": str,
            "value": str,
            "expires_at": float,
        },
        ("user_key", "name"),
        (Index(("expires_at",)),),
        expired="expires_at < :now",
        forget={"profile entries": "DELETE FROM profiles WHERE :person RETURNING 1"},
    ),
)

_STATE = "memory, summary, held_by, late_answers"
_PROFILE = (
    "SELECT name, value FROM profiles WHERE user_key = ? AND expires_at > ?"
    f" ORDER BY expires_at DESC, name LIMIT {bounds.REMEMBERED_ENTRIES}"
)


@dataclass(slots=True)
class StoredSession:
    memory: str | None = None
    summary: str | None = None
    """Kept apart from the memory because a model writes it while later turns run."""
    held_by: str | None = None
    """Set while a person has the session."""
    late_answers: str = ""
    """A JSON pair a line: messages and answers that are not yet in the memory."""
    profile: Mapping[str, Any] | None = None

    @classmethod
    def of(cls, session: Sequence[Row], profile: Sequence[Row] = ()) -> "StoredSession":
        """From the rows of `load` or `next_in_session`, and of `load_profile`."""
        if not session:
            return cls()
        entries = {row[0]: orjson.loads(row[1]) for row in profile}
        return cls(session[0][0], session[0][1], session[0][2], session[0][3] or "", entries)


def next_in_session(key: str, message: Message, expires_at: float) -> Statement:
    return (
        "INSERT INTO sessions"
        " (session_key, tenant, caller, channel, user_id, session_id, last_seq, expires_at)"
        " VALUES (?, ?, ?, ?, ?, ?, 1, ?)"
        " ON CONFLICT (session_key) DO UPDATE SET last_seq = sessions.last_seq + 1"
        f" RETURNING {_STATE}",
        (
            key,
            message.tenant,
            message.caller,
            message.channel,
            message.user_id,
            message.session_id,
            expires_at,
        ),
    )


def load(key: str) -> Statement:
    return f"SELECT {_STATE} FROM sessions WHERE session_key = ?", (key,)


def lock(key: str) -> Statement:
    """Every change to a session's turns starts by writing its row, which puts them in order."""
    return "UPDATE sessions SET last_seq = last_seq WHERE session_key = ?", (key,)


def save_memory(key: str, memory: str, expires_at: float, loaded: StoredSession) -> Statement:
    return (
        "UPDATE sessions SET memory = ?, expires_at = ?, late_answers = substr(late_answers, ?)"
        " WHERE session_key = ?",
        (memory, expires_at, len(loaded.late_answers) + 1, key),
    )


def add_late_answer(key: str, answer: str, message: str = "") -> Statement:
    sql = "UPDATE sessions SET late_answers = COALESCE(late_answers, '') || ? WHERE session_key = ?"
    return sql, (orjson.dumps([message, answer]).decode() + "\n", key)


def save_summary(key: str, summary: str) -> Statement:
    return "UPDATE sessions SET summary = ? WHERE session_key = ?", (summary, key)


def load_profile(message: Message, now: float) -> list[Statement]:
    return [(_PROFILE, (message.user_key, now))] if message.user_id else []


def save_profile(message: Message, changes: Mapping[str, Any], until: float) -> list[Statement]:
    """An entry to a row, so that two sessions of one user do not undo each other's changes."""
    if not (changes and message.user_id):
        return []
    sql = (
        "INSERT INTO profiles VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT (user_key, name)"
        " DO UPDATE SET value = excluded.value, expires_at = excluded.expires_at"
    )
    key, whose = message.user_key, (message.tenant, message.user_id)
    return [
        (sql, (key, name, *whose, orjson.dumps(value).decode(), 0.0 if value is None else until))
        for name, value in changes.items()
        if len(name) <= bounds.ID_CHARACTERS
    ]
