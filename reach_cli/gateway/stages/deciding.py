"""Asks the router, and words a refusal or a second request for the user."""

import re
import textwrap
import time
from collections.abc import Sequence
from dataclasses import replace

from reach_cli.config.registry import Registry
from reach_cli.core.decision import Candidate, Conversation, Decision
from reach_cli.core.tasks import in_step
from reach_cli.core.text import is_chinese
from reach_cli.core.turn import Status
from reach_cli.gateway.run import Run
from reach_cli.routing import reasons

_SENTENCE_END = re.compile(r"。|\.(?:\s|$)|\n")
_SORRY = ("Sorry, I am not sure who can help with that.", "抱歉，我不确定该由谁来处理这个问题。")
_PICK = ("Reply with a number if you meant one of these:", "如果是以下问题，请回复序号：")
_MENU = (
    "I can help with these, for example; reply with a number:",
    "我可以处理以下这类问题，请回复序号：",
)
_FAR_FETCHED = 0.05
_ALSO = ("You also asked about:", "您还提到了：")
_ALSO_PICK = (
    "You also asked about this; reply with its number:",
    "您还提到了以下事项，回复序号即可继续：",
)


async def route(run: Run) -> None:
    if run.turn.message.history and not run.recalled.updated_at:
        run.recalled.conversation = await _conversation_so_far(run)
    await in_step()
    await decide(run)


async def decide(run: Run) -> Decision:
    turn, memory, router, started = run.turn, run.recalled, run.scorer.router, time.perf_counter()
    # A hop starts afresh: the session's agent is the one that is asking.
    context = turn.message.routing_context(memory.conversation if turn.seq else Conversation())
    decision = await run.scorer.decide(run.text, context)
    if (llm := run.registry.settings.routing.llm) and router.is_unsure(decision):
        decision = await router.consult(run.text, context, decision, run.services.chat_model(llm))
    turn.decision = decision
    if decision.reason == reasons.PICKED and memory.offered_for:
        run.text = memory.offered_for
    turn.record(
        "route",
        agent=decision.matched_agent,
        capability=decision.matched_capability,
        confidence=decision.confidence,
        via=decision.via,
        reason=decision.reason,
        candidates=decision.candidates,
        registry_version=turn.registry_version,
        duration_ms=round((time.perf_counter() - started) * 1000, 3),
    )
    return decision


async def _conversation_so_far(run: Run) -> Conversation:
    """For a client that keeps the history itself: where its earlier messages would have gone."""
    message, conversation = run.turn.message, Conversation()
    earlier = [content for role, content in message.history if role == "user"]
    for text in earlier[-run.registry.settings.sessions.recent_turns :]:
        context = replace(message, agent=None, capability=None).routing_context(conversation)
        conversation = conversation.after(await run.scorer.decide(text, context))
        run.recalled.offered_for = text
    return conversation


def refuse_unrouted(run: Run) -> None:
    decision, fallback = run.turn.decision, run.registry.settings.routing.fallback
    if decision is None or decision.matched_agent:
        return
    chinese = is_chinese(run.text)
    lines = [fallback.message or _SORRY[chinese]]
    if decision.candidates:
        heading = _PICK if decision.candidates[0].confidence >= _FAR_FETCHED else _MENU
        lines += [heading[chinese], *_numbered(run.registry, decision.candidates, chinese)]
    if fallback.action == "human" and decision.reason != reasons.FORBIDDEN:
        run.wants_human = "fallback"
    run.end(Status.REFUSED, "\n".join(lines))


def name_other_requests(run: Run) -> None:
    """The other agents are offered rather than called: each would see the whole message."""
    turn, decision = run.turn, run.turn.decision
    others = [c for c in decision.also if c.agent not in turn.path] if decision else []
    if decision and others:
        chinese = is_chinese(run.text)
        offered = Conversation().after(decision, asked_question=turn.need_followup).suggestions
        heading = (_ALSO_PICK if offered else _ALSO)[chinese]
        lines = _numbered(run.registry, offered or others, chinese)
        turn.answer = "\n".join([turn.answer, "", heading, *lines]).strip()


def _numbered(registry: Registry, candidates: Sequence[Candidate], chinese: bool) -> list[str]:
    return [f"{n}. {_title(registry, each, chinese)}" for n, each in enumerate(candidates, 1)]


def _title(registry: Registry, candidate: Candidate, chinese: bool) -> str:
    """A few words for a candidate, in the user's language if its agent has any."""
    agent = registry.agents[candidate.agent]
    own = [each for each in agent.capabilities if each.id == candidate.capability]
    texts = [text for each in own for text in (each.description, *each.examples[:20])]
    texts += [agent.description, *agent.aliases]
    sentences = [part.strip() for text in texts for part in _SENTENCE_END.split(text)]
    in_their_language = (text for text in sentences if text and is_chinese(text) == chinese)
    title = next(in_their_language, next(filter(None, sentences), agent.name))
    return textwrap.wrap(title, 80, max_lines=1, placeholder="…")[0]
