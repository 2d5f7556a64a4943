"""What a person does in the inbox. Each step is stored; a running gateway then carries it out."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Literal

import orjson

from reach_cli.core.bounds import CHANNEL_REPLY_CHARACTERS
from reach_cli.core.errors import Conflict, Invalid
from reach_cli.core.message import File
from reach_cli.core.reply import Attachment
from reach_cli.core.store import Row, Statement, Store
from reach_cli.core.turn import new_id
from reach_cli.store.prefixes import only_one, starting_with
from reach_cli.store.records import cases, deliveries, sessions
from reach_cli.store.records.cases import CaseKind, Line
from reach_cli.store.table import require_row

CaseStatus = Literal["open", "handed_back", "approved", "rejected"]

ON_PLATFORM = "the platform"

_LAST = (
    "(SELECT {} FROM case_lines AS line WHERE line.case_id = cases.case_id AND line.role {}"
    " ORDER BY line.at DESC, line.line_id DESC LIMIT 1)"
)
_LAST_SPEAKER, _LAST_MESSAGE = _LAST.format("role", "<> 'bot'"), _LAST.format("text", "= 'user'")


@dataclass(frozen=True, slots=True)
class Draft:
    text: str
    attachments: tuple[Attachment, ...] = ()


@dataclass(frozen=True, slots=True)
class Case:
    id: str
    kind: CaseKind
    status: CaseStatus
    reason: str
    """For a handover: asked, fallback, handoff or failure. For a review: flagged or pattern."""
    detail: str
    last_message: str
    needs_answer: bool
    """It is open, and no person has spoken since the user did."""
    draft: Draft | None
    agent: str
    tenant: str
    caller: str
    channel: str
    user_id: str
    session_id: str
    turn_id: str
    trace_id: str
    opened_at: float
    closed_at: float | None
    closed_by: str | None


@dataclass(frozen=True, slots=True)
class CaseFile:
    case: Case
    transcript: list[Line]


def draft_in(row: Row) -> Draft | None:
    draft = orjson.loads(row["draft"])
    return draft and Draft(draft["text"], tuple(Attachment(**a) for a in draft["attachments"]))


def _case(row: Row) -> Case:
    same = "kind status reason detail agent turn_id trace_id opened_at closed_at closed_by"
    return Case(
        id=row["case_id"],
        last_message=row["last_message"] or "",
        needs_answer=row["status"] == "open" and row["last_speaker"] != "person",
        draft=draft_in(row),
        **{name: row[name] for name in (*same.split(), *cases.SCOPE)},
    )


def _line(row: Row) -> Line:
    files = tuple(File(**file) for file in orjson.loads(row["files"]))
    return Line(row["line_id"], row["at"], row["role"], row["author"], row["text"], files)


class InboxDesk:
    def __init__(self, store: Store, tenant: str | None = None) -> None:
        """With a `tenant`, no other's cases exist."""
        self._store, self._tenant = store, tenant

    async def _rows(self, wanted: dict[str, Any], order: str = "", limit: int = 1) -> list[Row]:
        given = {
            sql: v for sql, v in (wanted | {"tenant =": self._tenant}).items() if v is not None
        }
        return await self._store.read(
            f"SELECT *, {_LAST_SPEAKER} AS last_speaker, {_LAST_MESSAGE} AS last_message FROM cases"
            f" WHERE {' AND '.join(f'{sql} ?' for sql in given)} ORDER BY case_id {order} LIMIT ?",
            *given.values(),
            limit,
        )

    async def find(
        self, *, closed: bool = False, kind: CaseKind | None = None, limit: int = 100
    ) -> list[Case]:
        """Open cases with the longest wait first, or closed ones with the newest first."""
        wanted = {"status <>" if closed else "status =": "open", "kind =": kind}
        return [_case(row) for row in await self._rows(wanted, "DESC" if closed else "", limit)]

    async def _row(self, case_id: str) -> Row:
        """By its id, or by the start of it."""
        first, last = starting_with(case_id)
        rows = await self._rows({"case_id >=": first, "case_id <=": last}, limit=2)
        return only_one(rows, "case", case_id, "reach inbox list")

    async def show(self, case_id: str) -> CaseFile:
        case = _case(await self._row(case_id))
        sql = "SELECT * FROM case_lines WHERE case_id = ? ORDER BY at, line_id"
        return CaseFile(case, [_line(row) for row in await self._store.read(sql, case.id)])

    async def replies_since(self, session_id: str, session_key: str, since: float) -> list[Line]:
        rows = await self._store.read(
            "SELECT line.* FROM case_lines AS line JOIN cases ON cases.case_id = line.case_id"
            " WHERE session_id = ? AND session_key = ? AND role = 'person' AND at >= ?"
            " AND kind = 'handover' AND at >= opened_at ORDER BY at, line_id",
            *(session_id, session_key, since),
        )
        return [_line(row) for row in rows]

    async def reply(
        self, case_id: str, text: str, author: str, now: float, line_id: str | None = None
    ) -> CaseFile:
        """One with a `line_id` that the case has already is not sent again."""
        row = await self._of_kind(case_id, "handover")
        line = Line(line_id or new_id("l"), now, "person", author, _checked(text))
        return await self._act(row, {}, cases.add_line(row["case_id"], line, unsent=True))

    async def hand_back(
        self, case_id: str, author: str, now: float, *, discard_held: bool = False
    ) -> CaseFile:
        row = await self._of_kind(case_id, "handover")
        key = row["session_key"]
        return await self._act(
            row,
            _closed("handed_back", author, now),
            deliveries.release_held(key, now, discard=discard_held),
            ("UPDATE sessions SET held_by = NULL WHERE session_key = ?", (key,)),
        )

    async def handed_back_on(self, channel: str, conversation: str, now: float) -> None:
        wanted = {"session_id =": conversation, "channel =": channel, "status =": "open"}
        for row in await self._rows(wanted | {"kind =": "handover"}, limit=100):
            with suppress(Conflict):
                await self.hand_back(row["case_id"], ON_PLATFORM, now)

    async def approve(self, case_id: str, text: str | None, author: str, now: float) -> CaseFile:
        """With a `text`, that goes out in place of the draft."""
        row, changes = await self._of_kind(case_id, "review"), _closed("approved", author, now)
        if text is not None:
            changes["draft"] = orjson.dumps(Draft(_checked(text))).decode()
        return await self._act(row, changes)

    async def reject(self, case_id: str, author: str, now: float) -> CaseFile:
        row = await self._of_kind(case_id, "review")
        return await self._act(row, _closed("rejected", author, now))

    async def _of_kind(self, case_id: str, kind: CaseKind) -> Row:
        row = await self._row(case_id)
        if row["kind"] != kind:
            cure = "approve or reject it" if kind == "handover" else "reply, or hand it back"
            raise Conflict(f"{row['case_id']} is a {row['kind']}", help=cure)
        return row

    async def _act(self, row: Row, changes: dict[str, Any], *steps: Statement) -> CaseFile:
        case_id, assignments = row["case_id"], "".join(f"{name} = ?, " for name in changes)
        try:
            await self._store.transact(
                sessions.lock(row["session_key"]),
                require_row("cases WHERE case_id = ? AND status = 'open'", case_id),
                (
                    f"UPDATE cases SET {assignments}due = 1 WHERE case_id = ?",
                    (*changes.values(), case_id),
                ),
                *steps,
            )
        except Conflict:
            row = await self._row(case_id)
            how = row["status"].replace("_", " ")
            raise Conflict(f"{case_id} has been {how}, by {row['closed_by']}") from None
        return await self.show(case_id)


def _closed(status: CaseStatus, author: str, now: float) -> dict[str, Any]:
    return {"status": status, "closed_at": now, "closed_by": author}


def _checked(text: str) -> str:
    if not text.strip() or len(text) > CHANNEL_REPLY_CHARACTERS:
        raise Invalid(f"a reply has between 1 and {CHANNEL_REPLY_CHARACTERS:,} characters")
    return text
