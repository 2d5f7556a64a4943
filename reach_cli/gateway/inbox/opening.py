"""Opening a case: its transcript, and the word to those who watch the inbox."""

from reach_cli.channels.markup.dialects import literal
from reach_cli.core.text import is_chinese
from reach_cli.core.turn import Status, Turn, new_id
from reach_cli.gateway.messaging import outbox
from reach_cli.gateway.run import Run
from reach_cli.store.records import cases
from reach_cli.store.records.cases import CaseKind, Line
from reach_cli.store.records.turns import turn_of

_TRANSCRIPT_TURNS = 100
_QUOTED_LINES, _QUOTED_CHARACTERS = 10, 300
_NOTICE = (
    "I am passing you to a colleague, who will answer here.",
    "正在为您转接人工客服，请稍候。",
)


def notice_for(run: Run) -> str:
    return run.registry.settings.human.notice or _NOTICE[is_chinese(run.turn.message.text)]


def user_line(turn: Turn) -> Line:
    message = turn.message
    return Line(
        f"{turn.turn_id}:1", turn.created_at, "user", message.user_id, message.text, message.files
    )


def _lines(turn: Turn) -> list[Line]:
    if author := next((e["author"] for e in turn.events if e["event"] == "person"), None):
        return [Line(turn.turn_id, turn.created_at, "person", author, turn.answer)]
    answer = Line(f"{turn.turn_id}:2", turn.created_at, "bot", turn.agent or "", turn.answer)
    return [line for line in (user_line(turn), answer) if line.text]


async def _earlier_lines(run: Run) -> list[Line]:
    """Copied, because a session with a person outlasts its traces."""
    turn = run.turn
    rows = await run.services.store.read(
        "SELECT data, seq, background FROM turns WHERE session_id = ? AND session_key = ?"
        " AND turn_id <> ? ORDER BY created_at DESC LIMIT ?",
        *(turn.message.session_id, turn.session_key, turn.turn_id, _TRANSCRIPT_TURNS),
    )
    turns = [turn_of(row) for row in reversed(rows)]
    own = [each for each in turns if each.message.caller == turn.message.caller]
    return [line for each in own if not each.merged_into for line in _lines(each)]


async def open_case(run: Run, kind: CaseKind, reason: str, detail: str = "") -> str:
    """Adds the case to the turn's commit. A review's draft is the turn's answer as it stands."""
    turn, case_id = run.turn, new_id("c")
    lines = [
        *await _earlier_lines(run),
        *(_lines(turn) if kind == "handover" else [user_line(turn)]),
    ]
    run.also_write += cases.open_case(case_id, kind, turn, reason, detail, run.services.clock.now())
    run.also_write += [cases.add_line(case_id, line) for line in lines]
    told = kind == "handover" and outbox.handover(run.registry, run.services, turn, to_person=True)
    if told:
        outbox.send_with(run, told, cases.exists(case_id))
    where = run.registry.settings.human.notify
    # A conversation that is a ticket already is handed over, and gets no second one.
    if where and (where.to or where.channel != turn.message.channel or not told):
        text = _summons(turn, case_id, kind, f"{reason}: {detail}" if detail else reason, lines)
        address = {"to": where.to, "case_id": case_id}
        summons = outbox.about(turn, "notification", where.channel, address, text)
        outbox.send_with(run, summons, cases.exists(case_id))
    return case_id


async def hand_over(run: Run, reason: str, detail: str = "") -> None:
    case_id = await open_case(run, "handover", reason, detail)
    run.turn.record("human", case_id=case_id, reason=reason)


async def open_at_once(run: Run) -> None:
    """For a user who asks for a person while an earlier message is still being answered: the
    request's own turn would only come after that answer had gone out."""
    turn, store = run.turn, run.services.store
    earlier = "SELECT 1 FROM turns WHERE session_key = ? AND finished_at IS NULL AND seq < ?"
    if not await store.read(earlier, turn.session_key, turn.seq):
        return
    run.end(Status.HUMAN, notice_for(run))
    await hand_over(run, "asked")
    outbox.send_answer(run)
    await store.transact(*run.also_write)
    for start in run.afterwards:
        await start()


def _summons(turn: Turn, case_id: str, kind: CaseKind, why: str, lines: list[Line]) -> str:
    def quoted(who: str, text: str) -> str:
        return f"> **{who}:** {literal(shorten(' '.join(text.split())))}"

    def shorten(text: str) -> str:
        return text if len(text) <= _QUOTED_CHARACTERS else f"{text[:_QUOTED_CHARACTERS]}…"

    message = turn.message
    title = "A user is waiting for a person" if kind == "handover" else "A reply needs approval"
    said = [quoted(line.role, line.text) for line in lines[-_QUOTED_LINES:]]
    said += [quoted("draft", turn.answer)] if kind == "review" else []
    facts = shorten(
        " ".join(f"{message.user_id or 'Somebody'} on {message.channel}; {why}".split())
    )
    return "\n\n".join(
        (f"**{title}**\n{literal(facts)}", "\n".join(said), f"`reach inbox show {case_id}`")
    )
