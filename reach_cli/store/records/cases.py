"""The inbox. A case is a session that a person has, or one reply that waits for approval."""

from dataclasses import dataclass
from typing import Any, Literal

import orjson

from reach_cli.core.message import File
from reach_cli.core.store import Statement, Store
from reach_cli.core.turn import Turn
from reach_cli.store.table import Index, Table

CaseKind = Literal["handover", "review"]
Role = Literal["user", "bot", "person"]

_DONE = "status <> 'open' AND due = 0 AND closed_at < :traces"

TABLES = (
    Table(
        "case_lines",
        {
            "case_id": str,
            "line_id": str,
            "at": float,
            "role": str,
            "author": str,
            "text": str,
            "files": str,
            "unsent": int,
            "tenant": str,
            "user_id": str,
        },
        ("case_id", "line_id"),
        expired="NOT EXISTS (SELECT 1 FROM cases"
        f" WHERE cases.case_id = case_lines.case_id AND NOT ({_DONE}))",
        forget={"inbox lines": "DELETE FROM case_lines WHERE :person RETURNING 1"},
    ),
    Table(
        "cases",
        {
            "case_id": str,
            "kind": str,
            "status": str,
            "reason": str,
            "detail": str,
            "session_key": str,
            "tenant": str,
            "caller": str,
            "channel": str,
            "user_id": str,
            "session_id": str,
            "turn_id": str,
            "trace_id": str,
            "agent": str,
            "reply_to": str,
            "callback_url": str,
            "draft": str,
            "opened_at": float,
            "closed_at": float,
            "closed_by": str,
            "due": int,
            "ticket": str,
        },
        ("case_id",),
        (Index(("status", "opened_at")), Index(("session_id",)), Index(("due",), where="due = 1")),
        expired=_DONE,
        forget={"inbox cases": "DELETE FROM cases WHERE :person RETURNING 1"},
    ),
)


@dataclass(frozen=True, slots=True)
class Line:
    id: str
    at: float
    role: Role
    author: str
    text: str
    files: tuple[File, ...] = ()


def _json(value: Any) -> str:
    return orjson.dumps(value).decode()


def exists(case_id: str) -> Statement:
    """A condition, for what is to be stored only if the case was."""
    return "EXISTS (SELECT 1 FROM cases WHERE case_id = ?)", (case_id,)


def hold(session_key: str, case_id: str) -> Statement:
    sql = "UPDATE sessions SET held_by = ? WHERE session_key = ? AND held_by IS NULL"
    return sql, (case_id, session_key)


def open_case(
    case_id: str, kind: CaseKind, turn: Turn, reason: str, detail: str, now: float
) -> list[Statement]:
    """A handover is stored only if no other has the session. A review keeps the turn's answer."""
    message, is_review = turn.message, kind == "review"
    values = {
        "case_id": case_id,
        "kind": kind,
        "status": "open",
        "reason": reason,
        "detail": detail,
        "session_key": turn.session_key,
        **{name: getattr(message, name) for name in SCOPE},
        "turn_id": turn.turn_id,
        "trace_id": turn.trace_id,
        "agent": turn.agent or "",
        "reply_to": _json(message.reply_to),
        "callback_url": message.callback_url or "",
        "draft": _json(
            {"text": turn.answer, "attachments": turn.attachments} if is_review else None
        ),
        "opened_at": now,
        "due": 0,
    }
    insert = f"INSERT INTO cases ({', '.join(values)}) SELECT {', '.join('?' * len(values))}"
    if is_review:
        return [(insert, tuple(values.values()))]
    mine = "EXISTS (SELECT 1 FROM sessions WHERE session_key = ? AND held_by = ?)"
    return [
        hold(turn.session_key, case_id),
        (f"{insert} WHERE {mine}", (*values.values(), turn.session_key, case_id)),
    ]


SCOPE = ("tenant", "caller", "channel", "user_id", "session_id")


def add_line(case_id: str, line: Line, *, unsent: bool = False) -> Statement:
    """A line that is there already is brought up to date. An `unsent` one of a person's has yet
    to go to the user, and one of the user's to the case's ticket."""
    return (
        "INSERT INTO case_lines (case_id, line_id, at, role, author, text, files, unsent, tenant,"
        " user_id) SELECT case_id, ?, ?, ?, ?, ?, ?, ?, tenant, user_id FROM cases"
        " WHERE case_id = ? ON CONFLICT (case_id, line_id)"
        " DO UPDATE SET text = excluded.text, files = excluded.files",
        (
            *(line.id, line.at, line.role, line.author, line.text, _json(line.files)),
            *(int(unsent), case_id),
        ),
    )


def keep_open(case_id: str, turn: Turn) -> list[Statement]:
    """The user has written again. A message that crosses the hand-back reopens the case."""
    return [
        hold(turn.session_key, case_id),
        (
            "UPDATE cases SET status = 'open', closed_at = NULL, closed_by = NULL, reply_to = ?,"
            " due = CASE WHEN ticket IS NULL THEN due ELSE 1 END"
            " WHERE case_id = ? AND case_id = (SELECT held_by FROM sessions WHERE session_key = ?)",
            (_json(turn.message.reply_to), case_id, turn.session_key),
        ),
    ]


def lock(case_id: str) -> Statement:
    """So that no line is added between a check of the case and a change to it."""
    return "UPDATE cases SET due = due WHERE case_id = ?", (case_id,)


def note_ticket(case_id: str, channel: str, ticket: str) -> Statement:
    """What the user has written since it was opened is then due there."""
    sql = "UPDATE cases SET ticket = ?, due = 1 WHERE case_id = ? AND ticket IS NULL"
    return f"{sql} AND kind = 'handover'", (_json([channel, ticket]), case_id)


def attended(case_id: str) -> Statement:
    return "UPDATE cases SET due = 0 WHERE case_id = ?", (case_id,)


async def due(store: Store) -> list[str]:
    """Cases in which a person has done something that the gateway has yet to carry out."""
    return [row[0] for row in await store.read("SELECT case_id FROM cases WHERE due = 1 LIMIT 200")]
