"""Try a message on the router, and see why it decides as it does."""

import asyncio
from dataclasses import dataclass

from pydantic import Field

from reach_cli.core.decision import DEFAULT_CALLER, Conversation, Decision, RoutingContext
from reach_cli.core.errors import Invalid, NotFound, did_you_mean
from reach_cli.core.message import API_CHANNEL
from reach_cli.routing.explain import Explanation, explain_decision
from reach_cli.server.endpoint import Call, endpoint
from reach_cli.server.requests import Body, Id, JsonObject


class ExplainRequest(Body):
    query: str
    caller: Id | None = Field(None, description="Any, since nothing is done in its name.")
    channel: Id | None = None
    tenant: Id | None = None
    metadata: JsonObject | None = None
    after: Id | None = Field(None, description="Route as in a session with this agent.")


@dataclass(frozen=True, slots=True)
class Explained:
    decision: Decision
    explanation: Explanation
    thresholds: dict[str, float]
    """What each agent of the standings has to reach."""


@endpoint("POST", "/v1/explain", role="reader", answer=Explained)
async def explain(call: Call, body: ExplainRequest) -> Explained:
    """The decision with its evidence. Nothing is stored, and no agent or LLM is called."""
    router, agents = call.gateway.scorer.router, call.gateway.registry.agents
    if not body.query.strip():
        raise Invalid("query: the message is empty")
    if body.after and body.after not in agents:
        raise NotFound(f'there is no agent "{body.after}"', help=did_you_mean(body.after, agents))
    context = RoutingContext(
        body.caller or DEFAULT_CALLER,
        body.channel or API_CHANNEL,
        call.principal.tenant_for(body.tenant) or None,
        body.metadata or {},
        conversation=Conversation(body.after or None),
    )
    decision = await call.gateway.scorer.decide(body.query, context)
    explanation = await asyncio.to_thread(explain_decision, router, body.query, context, decision)
    own = {each.agent: agents[each.agent].threshold for each in explanation.standings}
    thresholds = {name: router.threshold if it is None else it for name, it in own.items()}
    return Explained(decision, explanation, thresholds)


ENDPOINTS = (explain,)
