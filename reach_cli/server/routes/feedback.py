"""Say whether a turn went to the right agent. Replay, review and learn read it as a label."""

from dataclasses import asdict

from pydantic import Field

from reach_cli.config.registry import Registry
from reach_cli.core.decision import NO_AGENT, Decision
from reach_cli.core.errors import Conflict, Invalid, NotFound
from reach_cli.core.results import Label
from reach_cli.core.turn import Turn
from reach_cli.offline.logs.labels import Labels, UnknownLabel
from reach_cli.offline.logs.row import LogRow
from reach_cli.server.endpoint import Call, endpoint
from reach_cli.server.requests import Body, Id, TraceId
from reach_cli.store.records.feedback import Feedback, Verdict


class FeedbackRequest(Body):
    trace_id: TraceId | None = Field(None, description="Means the trace's latest turn.")
    turn_id: Id | None = None
    correct: bool | None = Field(None, description="Whether the router chose rightly.")
    expected_agent: Id | None = Field(None, description="Who should have got it, or `none`.")
    expected_capability: Id | None = None


@endpoint("POST", "/v1/feedback", role="user", answer=Label)
async def feedback(call: Call, body: FeedbackRequest) -> object:
    """Mark a turn's routing right or wrong. A later call for the turn replaces an earlier one."""
    services = call.gateway.services
    turn = await _turn_meant(call, body)
    if turn.decision is None:
        raise Conflict("this turn has no routing decision to judge")
    verdict = _verdict(body, turn.decision, call.gateway.registry)
    await Feedback(services.store).save(turn, verdict, services.clock.now())
    return {"trace_id": turn.trace_id, "turn_id": turn.turn_id, **asdict(verdict)}


async def _turn_meant(call: Call, body: FeedbackRequest) -> Turn:
    if body.turn_id:
        found = await call.gateway.turns.get(body.turn_id)
        turns = [found] if found and (body.trace_id or found.trace_id) == found.trace_id else []
    elif body.trace_id:
        turns = await Feedback(call.gateway.services.store).turns_of_trace(body.trace_id)
    else:
        raise Invalid("trace_id: say which turn this is about", help="send trace_id or turn_id")
    for turn in turns:
        if call.principal.may_read(turn.message.caller, turn.message.tenant):
            return turn
    raise NotFound("there is no such turn", help="it may have expired, or be another caller's")


def _verdict(body: FeedbackRequest, decision: Decision, registry: Registry) -> Verdict:
    chosen = decision.matched_agent if decision.routed else NO_AGENT
    if not (body.expected_agent or body.expected_capability):
        if body.correct is None:
            raise Invalid("correct: say true or false", help="or name the expected_agent")
        return Verdict(expected_agent=chosen) if body.correct else Verdict(rejected_agent=chosen)
    label = LogRow("", "", 0, body.expected_agent, body.expected_capability)
    try:
        problem = Labels([registry]).check(label)
    except UnknownLabel as error:
        problem = str(error)
    if problem:
        raise Invalid(problem.removesuffix("; it is ignored"))
    if body.correct and label.expected_agent != chosen:
        raise Invalid(f'correct: it is true, but the turn went to "{chosen}"', help="send false")
    return Verdict(label.expected_agent, label.expected_capability)


ENDPOINTS = (feedback,)
