"""The inbox: sessions that wait for a person, and replies that wait for approval."""

from dataclasses import dataclass

from pydantic import Field

from reach_cli.core.errors import NotFound
from reach_cli.gateway.inbox import attending
from reach_cli.server.endpoint import Call, endpoint
from reach_cli.server.requests import Body
from reach_cli.store.inbox_desk import Case, CaseFile, InboxDesk
from reach_cli.store.records.cases import CaseKind, Line


class InboxQuery(Body):
    kind: CaseKind | None = None
    closed: bool = Field(False, description="Closed cases, newest first, instead of open ones.")
    limit: int = Field(100, ge=1, le=1000)


@dataclass(frozen=True, slots=True)
class CaseList:
    cases: list[Case]


@dataclass(frozen=True, slots=True)
class Replies:
    replies: list[Line]


class PersonsReply(Body):
    text: str = Field(description="Markdown.")


class HandBack(Body):
    discard_held: bool = Field(False, description="Drop the bot's held replies, unsent.")


class Approval(Body):
    text: str | None = Field(None, description="Goes out in place of the draft.")


def _desk(call: Call) -> InboxDesk:
    return InboxDesk(call.gateway.services.store, call.principal.tenant)


def _who_and_when(call: Call) -> tuple[str, float]:
    return call.principal.name, call.gateway.services.clock.now()


def _carried_out(call: Call, changed: CaseFile) -> CaseFile:
    call.gateway.services.jobs.submit(attending.JOB, changed.case.id)
    return changed


@endpoint("GET", "/v1/inbox", role="reader", answer=CaseList)
async def list_cases(call: Call, query: InboxQuery) -> CaseList:
    """Open cases, with the longest wait first."""
    return CaseList(await _desk(call).find(closed=query.closed, kind=query.kind, limit=query.limit))


@endpoint("GET", "/v1/inbox/{case_id}", role="reader", answer=CaseFile)
async def show_case(call: Call, case_id: str) -> CaseFile:
    """A case with its transcript."""
    return await _desk(call).show(case_id)


@endpoint("POST", "/v1/inbox/{case_id}/reply", role="approver", answer=CaseFile)
async def reply(call: Call, case_id: str, body: PersonsReply) -> CaseFile:
    """Answer the user as a person. The session stays with people."""
    return _carried_out(call, await _desk(call).reply(case_id, body.text, *_who_and_when(call)))


@endpoint("POST", "/v1/inbox/{case_id}/hand-back", role="approver", answer=CaseFile)
async def hand_back(call: Call, case_id: str, body: HandBack) -> CaseFile:
    """Give the session back to the bot."""
    who, when = _who_and_when(call)
    closed = await _desk(call).hand_back(case_id, who, when, discard_held=body.discard_held)
    return _carried_out(call, closed)


@endpoint("POST", "/v1/inbox/{case_id}/approve", role="approver", answer=CaseFile)
async def approve_reply(call: Call, case_id: str, body: Approval) -> CaseFile:
    """Let a reply go out, as drafted or reworded."""
    return _carried_out(call, await _desk(call).approve(case_id, body.text, *_who_and_when(call)))


@endpoint("POST", "/v1/inbox/{case_id}/reject", role="approver", answer=CaseFile)
async def reject_reply(call: Call, case_id: str) -> CaseFile:
    """Withdraw a reply. The user is told that there is no answer."""
    return _carried_out(call, await _desk(call).reject(case_id, *_who_and_when(call)))


@endpoint("GET", "/v1/turns/{turn_id}/replies", role="user", answer=Replies)
async def replies_to_turn(call: Call, turn_id: str) -> Replies:
    """What people have answered in a turn's session since that turn."""
    turn = await call.gateway.turns.get(turn_id)
    if turn is None or not call.principal.may_read(turn.message.caller, turn.message.tenant):
        raise NotFound("there is no such turn", help="it may have expired, or be another caller's")
    desk, session_id = _desk(call), turn.message.session_id
    return Replies(await desk.replies_since(session_id, turn.session_key, turn.created_at))


ENDPOINTS = (list_cases, show_case, reply, hand_back, approve_reply, reject_reply, replies_to_turn)
