"""Starts the actions that a reply asks for, and holds the reply until they have succeeded."""

from collections.abc import Sequence

from reach_cli.core import bounds
from reach_cli.core.action import Action, ActionStatus
from reach_cli.core.errors import CallFailed, ReachError
from reach_cli.core.logs import warn
from reach_cli.core.turn import Status, Turn
from reach_cli.gateway.action_notices import NOT_ALLOWED, how_things_stand, speaks_chinese
from reach_cli.gateway.run import Run
from reach_cli.store.records import held_replies
from reach_cli.store.records.held_replies import HeldReplies, HeldReply
from reach_cli.workflows.actions.proposals import Proposal


async def start_actions(run: Run) -> None:
    """If one of them is not allowed or is ill-formed, none is started."""
    asked = [(agent.name, request) for agent, reply in run.replies for request in reply.actions]
    if not asked:
        return
    turn, registry, actions = run.turn, run.registry, run.services.actions
    try:
        if len(asked) > bounds.CALLS_AT_ONCE:
            raise CallFailed(f"the reply asks for more than {bounds.CALLS_AT_ONCE} actions")
        proposals = [
            Proposal.checked(registry, request.tool, request.arguments, turn.message, agent)
            for agent, request in asked
        ]
    except ReachError as error:
        warn("action_refused", trace_id=turn.trace_id, agent=turn.agent, code=error.code)
        notice = NOT_ALLOWED[speaks_chinese(run.text, turn.answer)]
        run.fail(error)
        turn.need_followup = False
        run.end(Status.COMPLETED, _after_streamed(run, notice))
        return
    for proposal in proposals:
        await actions.propose_in(turn, proposal)
    await actions.wait(turn.action_ids, registry.settings.actions.reply_wait)


async def hold_reply(run: Run) -> None:
    """A turn that has started an action says how it stands, however the turn itself ended."""
    turn, services = run.turn, run.services
    if run.registry.tools and (turn.failure or turn.background):
        # A crash or a timeout may have come between recording an action and noting it here.
        recorded = await HeldReplies(services.store).awaited(turn.turn_id)
        turn.action_ids = list(dict.fromkeys([*turn.action_ids, *recorded]))
    if not turn.action_ids or (turn.run_id and not turn.step):
        return
    chinese = speaks_chinese(run.text, turn.answer)
    reply = HeldReply(chinese)
    if turn.failure is None:
        reply = HeldReply(chinese, turn.answer, turn.attachments, turn.need_followup)
    tell_outcome(run, reply, await services.actions.records.several(turn.action_ids))


def tell_outcome(run: Run, reply: HeldReply, actions: Sequence[Action]) -> None:
    """End the turn with the reply if every action has succeeded, and with a notice if not."""
    turn, statuses = run.turn, {action.status for action in actions}
    _trace(turn, actions)
    if statuses == {ActionStatus.SUCCESS} and (reply.text or reply.attachments):
        answer = reply.text
        turn.attachments, turn.need_followup = reply.attachments, reply.need_followup
    else:
        answer = _after_streamed(run, how_things_stand(actions, reply.chinese))
        turn.attachments, turn.need_followup = (), False
    waits = any(status.is_under_way for status in statuses)
    if waits or ActionStatus.UNKNOWN in statuses:
        run.also_write.append(held_replies.hold(turn.turn_id, reply, told_unknown=not waits))
    else:
        run.also_write += held_replies.release(turn.turn_id)
    run.end(Status.PENDING if waits else Status.COMPLETED, answer)


def _after_streamed(run: Run, notice: str) -> str:
    return f"{run.streamed}\n\n{notice}" if run.streamed else notice


def _trace(turn: Turn, actions: Sequence[Action]) -> None:
    for action in actions:
        turn.record(
            "action",
            action_id=action.id,
            tool=action.tool,
            status=action.status,
            by=action.decided_by,
            error=action.error,
        )
