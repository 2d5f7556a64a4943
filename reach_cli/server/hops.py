"""An agent that calls back is a hop of the turn that it is in."""

from dataclasses import replace

from reach_cli.core.message import Message
from reach_cli.core.trace_context import context_for
from reach_cli.gateway.run import Run
from reach_cli.server.access import agent_in
from reach_cli.server.endpoint import Call


def recognise_hop(call: Call, caller: str | None, hop_count: int | None = None) -> None:
    """Without its token, an agent is known by the trace id of a turn that is running."""
    principal = call.principal
    if principal.hop_of or call.starts_trace:
        return
    runs = [run for run in call.gateway.running.values() if run.turn.trace_id == call.trace_id]
    # A user may put several turns in one trace, so the id alone does not always tell.
    says_so = caller in call.gateway.registry.agents or (caller is None and hop_count is not None)
    if not (says_so or any(map(_only_its_agents_know_the_trace, runs))):
        return
    for run in reversed(runs):
        turn = run.turn
        if (
            turn.agent
            and (caller in (None, turn.agent) or not says_so)
            and principal.speaks_as(turn.agent)
            and principal.tenant in (None, turn.message.tenant)
            and (turn.message.read_only or not principal.read_only)
        ):
            call.principal = agent_in(turn, list(turn.path))
            return


def _only_its_agents_know_the_trace(run: Run) -> bool:
    """The server made the id, and has not begun an answer that would tell it to the user."""
    turn = run.turn
    return not (turn.events[0].get("joins_trace") or turn.background or run.on_text)


def open_run(call: Call, message: Message) -> Run:
    parent = call.principal.hop_of
    if parent:
        # An agent that calls back speaks for the user whose turn it is in, and for no other.
        turn, theirs = parent[0], parent[0].message
        call.trace_id = turn.trace_id
        message = replace(
            message,
            session_id=theirs.session_id,
            user_id=theirs.user_id,
            tenant=theirs.tenant,
            channel=theirs.channel,
            read_only=theirs.read_only,
        )
    run = call.gateway.open(message, trace_id=call.trace_id, parent=parent)
    run.turn.trace_context = context_for(call.headers, parent[0].trace_context if parent else None)
    if not call.starts_trace:
        run.turn.events[0]["joins_trace"] = True
    return run


def speaker(call: Call, tenant: str | None, caller: str | None) -> tuple[str, str]:
    """The tenant and caller that a request counts as. What a hop claims is ignored."""
    principal = call.principal
    if principal.hop_of:
        return principal.tenant or "", principal.name
    return principal.tenant_for(tenant), principal.caller(caller)
