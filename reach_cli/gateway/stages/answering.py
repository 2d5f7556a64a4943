"""Calls the chosen agent, and follows its handoffs."""

import asyncio
from functools import partial

from reach_cli.config.agent import Agent
from reach_cli.core.errors import CallFailed, Conflict, Forbidden, HopLimit, ReachError, Unavailable
from reach_cli.core.reply import AgentRequest, Handoff, Reply, TextSink
from reach_cli.core.tasks import in_step
from reach_cli.core.turn import Status
from reach_cli.gateway.budget import fit_to_budget
from reach_cli.gateway.run import Run
from reach_cli.gateway.stages.involving_people import may_be_reviewed
from reach_cli.gateway.stages.workflows import start_workflow
from reach_cli.store.patience import patiently
from reach_cli.store.records.turns import Claim, Turns

HUMAN = "human"


async def ask_agents(run: Run) -> None:
    turn, decision = run.turn, run.turn.decision
    if decision is None or decision.matched_agent is None:
        return
    await in_step()
    agent = run.registry.agents[decision.matched_agent]
    caller, handoff = turn.message.caller, Handoff("")
    turn.capability = decision.matched_capability
    notice = _schedule_notice(run, agent)
    try:
        while True:
            if await start_workflow(run, agent):
                return
            agent, reply = await _ask(run, agent, caller, handoff.reason)
            run.replies.append((agent, reply))
            if reply.handoff is None or _is_for_a_person(run, reply.handoff):
                break
            caller, handoff = agent.name, reply.handoff
            agent = _take_over(run, caller, handoff)
    except (CallFailed, Unavailable) as error:
        run.wants_human = "failure"
        run.fail(error)
        if agent.on_failure and not run.streamed:
            run.end(Status.COMPLETED, agent.on_failure)
        return
    finally:
        if notice:
            notice.cancel()
    turn.answer, turn.attachments = reply.reply_text, reply.attachments
    turn.need_followup = reply.need_followup


async def _ask(run: Run, agent: Agent, caller: str, reason: str) -> tuple[Agent, Reply]:
    turn = run.turn
    _check_path(run, agent)
    turn.path.append(agent.name)
    turn.agent = agent.name
    request = build_request(run, agent, caller, reason)

    async def brief(member: Agent) -> tuple[AgentRequest, TextSink | None]:
        turn.agent = turn.path[-1] = member.name
        own = request if member is agent else build_request(run, member, caller, reason)
        fit_to_budget(own, member)
        await _claim(run, member)
        return own, _text_sink(run, member)

    try:
        return await run.services.dispatcher.answer(run.registry, turn, agent.name, request, brief)
    except ReachError:
        if not run.streamed:
            turn.agent = turn.path[-1] = agent.name
        raise


def build_request(run: Run, agent: Agent, caller: str, reason: str = "") -> AgentRequest:
    turn, message, memory = run.turn, run.turn.message, run.recalled
    facts = memory.facts
    for _, earlier in run.replies:
        facts = {name: v for name, v in (facts | earlier.facts).items() if v is not None}
    return AgentRequest(
        message=run.text,
        session_id=message.session_id,
        user_id=message.user_id or None,
        caller=caller,
        capability=turn.capability,
        trace_id=turn.trace_id,
        turn_id=turn.turn_id,
        hop_count=len(turn.path) - 1,
        tenant=message.tenant or None,
        history=memory.history,
        summary=memory.summary,
        facts=facts,
        unfilled_slots=memory.unfilled_slots,
        profile=dict(run.session.profile or ()),
        metadata=message.metadata,
        files=message.files,
        handoff_reason=reason or None,
        state=memory.agent_state.get(agent.name, {}),
        token=run.services.tokens.issue(turn.turn_id, turn.path),
        _trace_context=turn.trace_context,
    )


async def _claim(run: Run, agent: Agent) -> None:
    """A synchronous turn is never run again, so only a background one stores its claim."""
    # Asked again, a model may word a write differently, which would make it a second action.
    repeatable = run.claim is not Claim.ONCE and all(
        way.idempotent and not (way.type == "openai" and _may_write(run, agent))
        for way in agent.channels
    )
    claim = Claim.REPEATABLE if repeatable else Claim.ONCE
    changed, run.claim = claim is not run.claim, claim
    lease = run.services.lease
    if (changed and run.turn.background) or not lease.is_held:
        mark = partial(Turns(run.services.store).mark, run.turn, lease.owner, claim)
        if not await patiently(mark):
            raise Conflict("another process has taken this turn over")


def _check_path(run: Run, agent: Agent) -> None:
    path, safety = run.turn.path, run.registry.settings.safety
    if safety.loop_detection and agent.name in path:
        problem, cure = "the message came back to an agent", "let one of them answer"
    elif len(path) > safety.max_hops:
        problem = f"the message was handed on more than {safety.max_hops} times"
        cure = "shorten the chain, or raise `safety.max_hops`"
    else:
        return
    raise HopLimit(f"{problem}: {' -> '.join([*path, agent.name])}", help=cure)


def _is_for_a_person(run: Run, handoff: Handoff) -> bool:
    if handoff.capability != HUMAN:
        return False
    run.wants_human = "handoff"
    run.turn.record("handoff", agent=run.turn.agent, to=HUMAN, reason=handoff.reason)
    return True


def _take_over(run: Run, source: str, handoff: Handoff) -> Agent:
    capability = handoff.capability
    owners = run.registry.owners.get(capability, ())
    target = next((agent for agent in owners if agent.access_policy.allows(source)), None)
    run.turn.record(
        "handoff",
        agent=source,
        to=target and target.name,
        capability=capability,
        reason=handoff.reason,
    )
    if not owners:
        raise CallFailed(
            f'agent "{source}" handed off to "{capability}", which no agent has',
            help="hand off with a capability id from the registry",
        )
    if target is None:
        raise Forbidden(
            f'agent "{source}" may not hand off to agent "{owners[0].name}"',
            help=f'add "{source}" to that agent\'s `access_policy.allowed_callers`',
            place=owners[0].place("access_policy", "allowed_callers"),
        )
    run.turn.capability = capability
    return target


def _text_sink(run: Run, agent: Agent) -> TextSink | None:
    """None for an agent whose reply may have to be held, since sent text cannot be taken back."""
    on_text = run.on_text
    if on_text is None:
        return None
    if run.streamed:
        on_text("\n\n")
        run.pieces.clear()
    if _may_write(run, agent) or may_be_reviewed(run.registry, agent):
        return None

    def send(text: str) -> None:
        run.pieces.append(text)
        on_text(text)

    return send


def _may_write(run: Run, agent: Agent) -> bool:
    tools = run.registry.tools
    return run.registry.settings.actions.enabled and any(tools[name].writes for name in agent.tools)


def _schedule_notice(run: Run, agent: Agent) -> asyncio.TimerHandle | None:
    text, on_notice = agent.waiting_notice, run.on_notice
    if not text or on_notice is None:
        return None

    def send() -> None:
        if not run.streamed:
            run.turn.record("notice", text=text)
            on_notice(text)

    return asyncio.get_running_loop().call_later(agent.waiting_notice_after, send)
