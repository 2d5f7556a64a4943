"""Carries out what a person did in the inbox: replies, verdicts, and handing back."""

from contextlib import suppress

import orjson

from reach_cli.channels.markup.dialects import literal
from reach_cli.core.errors import Conflict
from reach_cli.core.message import Message
from reach_cli.core.store import Row, Statement
from reach_cli.core.text import is_chinese
from reach_cli.core.turn import Status
from reach_cli.gateway.gateway import Gateway
from reach_cli.gateway.messaging import outbox
from reach_cli.gateway.run import Run
from reach_cli.store.inbox_desk import ON_PLATFORM, draft_in
from reach_cli.store.records import cases, deliveries
from reach_cli.store.table import require, require_row

JOB = "case"

_WITHDRAWN = (
    "Sorry, I cannot answer that. You can ask again in other words, or ask for a person.",
    "抱歉，这个问题我暂时无法答复。您可以换个说法，或回复“转人工”。",
)


async def attend(gateway: Gateway, case_id: str) -> None:
    store = gateway.services.store
    found = await store.read("SELECT * FROM cases WHERE case_id = ? AND due = 1", case_id)
    if not found:
        return
    case = found[0]
    if case["kind"] == "review":
        await _give_verdict(gateway, case)
        return
    unsent = "SELECT * FROM case_lines WHERE case_id = ? AND unsent = 1"
    unsent += "" if case["ticket"] else " AND role = 'person'"
    for line in await store.read(f"{unsent} ORDER BY at, line_id", case_id):
        await (_send_reply if line["role"] == "person" else _copy_to_ticket)(gateway, case, line)
    as_read = "case_id = ? AND due = 1 AND status = ? AND COALESCE(ticket, '') = ?"
    steps: list[Statement] = [
        cases.lock(case_id),
        require_row(f"cases WHERE {as_read}", case_id, case["status"], case["ticket"] or ""),
        require(f"NOT EXISTS ({unsent})", case_id),
        cases.attended(case_id),
    ]
    if case["status"] == "handed_back" and case["closed_by"] != ON_PLATFORM:
        turn = gateway.open(_message(case)).turn
        if told := outbox.handover(gateway.registry, gateway.services, turn, to_person=False):
            steps.append(deliveries.add(told, gateway.services.clock.now()))
    # The case has changed meanwhile, and so is still due.
    with suppress(Conflict):
        await store.transact(*steps)


def _message(case: Row) -> Message:
    return Message(
        "",
        reply_to=orjson.loads(case["reply_to"]),
        callback_url=case["callback_url"] or None,
        **{name: case[name] for name in cases.SCOPE},
    )


async def _send_reply(gateway: Gateway, case: Row, line: Row) -> None:
    """As a turn of its own, so that it is traced, remembered and delivered like any answer."""
    run = gateway.open(_message(case))
    run.turn.record("person", author=line["author"], case_id=case["case_id"])
    run.end(Status.HUMAN, line["text"])
    run.also_write += _sent_once(line)
    with suppress(Conflict):
        await gateway.say(run)


async def _copy_to_ticket(gateway: Gateway, case: Row, line: Row) -> None:
    services, (channel, ticket) = gateway.services, orjson.loads(case["ticket"])
    address, text = {"to": ticket, "case_id": case["case_id"]}, literal(line["text"])
    turn = gateway.open(_message(case), trace_id=case["trace_id"]).turn
    note = outbox.about(turn, "notification", channel, address, f"**user:** {text}")
    with suppress(Conflict):
        await services.store.transact(*_sent_once(line), deliveries.add(note, services.clock.now()))
        services.jobs.submit(outbox.JOB, note.lane)


def _sent_once(line: Row) -> list[Statement]:
    this, key = "case_id = ? AND line_id = ?", (line["case_id"], line["line_id"])
    return [
        cases.lock(line["case_id"]),
        require_row(f"case_lines WHERE {this} AND unsent = 1", *key),
        (f"UPDATE case_lines SET unsent = 0 WHERE {this}", key),
    ]


async def _give_verdict(gateway: Gateway, case: Row) -> None:
    draft = draft_in(case)

    def outcome(run: Run) -> None:
        run.turn.record("review", status=case["status"], by=case["closed_by"])
        if draft and case["status"] == "approved":
            run.end(Status.COMPLETED, draft.text)
            run.turn.attachments = draft.attachments
        else:
            run.end(Status.REFUSED, _WITHDRAWN[is_chinese(run.turn.message.text)])

    done = cases.attended(case["case_id"])
    once = require_row("cases WHERE case_id = ? AND due = 1", case["case_id"])
    # `again`, because the turn's actions may have given it another outcome meanwhile.
    settled = await gateway.settle(case["turn_id"], outcome, [once, done], again=True)
    if settled is None and await gateway.turns.get(case["turn_id"]) is None:
        await gateway.services.store.transact(done)
