"""Where a person comes in: taking a session over, or approving a reply."""

import asyncio

from reach_cli.channels.channel import Content
from reach_cli.channels.markup.dialects import Plain
from reach_cli.config.agent import Agent
from reach_cli.config.registry import Registry
from reach_cli.core.bounds import CHANNEL_REPLY_CHARACTERS
from reach_cli.core.text import is_chinese, normalize
from reach_cli.core.turn import Status
from reach_cli.gateway.inbox.asking import asks_for_a_person, is_staffed
from reach_cli.gateway.inbox.opening import hand_over, notice_for, open_case, user_line
from reach_cli.gateway.run import Run
from reach_cli.routing.patterns import compile_pattern
from reach_cli.store.records import cases

_CHECKING = (
    "A colleague is checking the answer. It will follow here.",
    "答复正在由人工核对，稍后发给您。",
)


def leave_to_person(run: Run) -> None:
    """The bot says nothing in a session that a person has."""
    turn, case_id = run.turn, run.session.held_by
    if not turn.seq:
        return
    if case_id:
        turn.record("with_person", case_id=case_id)
        run.also_write += [
            *cases.keep_open(case_id, turn),
            cases.add_line(case_id, user_line(turn), unsent=True),
        ]
        run.end(Status.HUMAN, "")
    elif asks_for_a_person(run.registry, turn.message.text):
        run.wants_human = "asked"
        run.end(Status.HUMAN, "")


def may_be_reviewed(registry: Registry, agent: Agent) -> bool:
    """Only an `http` agent can flag its own reply, and it does so at the end."""
    may_flag = any(way.type == "http" and not way.streams for way in agent.channels)
    return may_flag or bool(registry.settings.human.review_patterns)


async def hold_for_review(run: Run) -> None:
    """Also when a turn is settled, since a reply that waited for its actions comes only then."""
    turn, human = run.turn, run.registry.settings.human
    if not turn.seq or not turn.agent:
        return
    if run.replies and not (
        human.review_patterns or run.replies[-1][1].needs_review or turn.run_id
    ):
        return  # The usual turn: just answered, and by an agent that flagged nothing.
    reviews = [event["status"] for event in turn.events if event["event"] == "review"]
    if not reviews and run.replies and run.replies[-1][1].needs_review:
        turn.record("review", status="flagged")
        reviews = ["flagged"]
    has_verdict = [event["event"] for event in turn.events[-2:]] == ["review", "settled"]
    if turn.status is not Status.COMPLETED or not (turn.answer or turn.attachments):
        return
    if has_verdict and reviews[-1] == "approved":
        return
    actions = {e["action_id"]: e["status"] for e in turn.events if e["event"] == "action"}
    if set(actions.values()) - {"success"}:
        return  # reach speaks for itself; the agent's reply is held, or dropped.
    is_flagged, pattern = "flagged" in reviews, None
    if human.review_patterns and not is_flagged:
        pattern = await asyncio.to_thread(_matching_pattern, run)
    if not (is_flagged or pattern):
        return
    case_id = await open_case(run, "review", "pattern" if pattern else "flagged", pattern or "")
    turn.record("review", status="open", case_id=case_id)
    turn.attachments = ()
    run.end(Status.PENDING, human.review_notice or _CHECKING[is_chinese(turn.message.text)])


def _matching_pattern(run: Run) -> str | None:
    turn, patterns = run.turn, run.registry.settings.human.review_patterns
    # Also as the user would read it: a promise with one word in bold is still a promise.
    shown = Plain().write(
        Content(turn.answer[:CHANNEL_REPLY_CHARACTERS], turn.attachments).blocks()
    )
    texts = (normalize(turn.answer), normalize(shown))
    return next((p for p in patterns if any(map(compile_pattern(p).search, texts))), None)


async def hand_to_person(run: Run) -> None:
    turn, reason = run.turn, run.wants_human
    if not turn.seq:
        return
    if reason == "failure" or (reason is None and turn.status is Status.UNKNOWN):
        is_wanted = run.registry.settings.human.on_failure and is_staffed(run.registry)
        reason = "failure" if is_wanted and turn.status is not Status.COMPLETED else None
    if reason is None:
        return
    run.wants_human = reason
    if turn.status is not Status.PENDING:
        has_spoken = reason == "handoff" and turn.answer
        run.end(Status.HUMAN, turn.answer if has_spoken else run.streamed or notice_for(run))
    handoff = run.replies[-1][1].handoff if run.replies else None
    detail = turn.failure.detail if turn.failure else handoff.reason if handoff else ""
    await hand_over(run, reason, detail)
