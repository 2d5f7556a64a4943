"""Ask the router without calling an agent."""

import time

from reach_cli.core.message import API_CHANNEL, Message
from reach_cli.core.results import Routed
from reach_cli.server.endpoint import Call, endpoint
from reach_cli.server.hops import open_run, speaker
from reach_cli.server.requests import Body, Id, JsonObject, Text, TraceId


class RouteRequest(Body):
    query: Text
    caller: Id | None = None
    capability: Id | None = None
    channel: Id | None = None
    tenant: Id | None = None
    metadata: JsonObject | None = None
    trace_id: TraceId | None = None


@endpoint("POST", "/v1/route", role="agent", answer=Routed)
async def route(call: Call, body: RouteRequest) -> object:
    """Which agent would get this message. No agent is called, and the decision is traced."""
    call.trace_id, started = body.trace_id or call.trace_id, time.perf_counter()
    tenant, caller = speaker(call, body.tenant, body.caller)
    message = Message(
        body.query,
        tenant=tenant,
        caller=caller,
        channel=body.channel or API_CHANNEL,
        capability=body.capability,
        metadata=body.metadata or {},
    )
    decision = await call.gateway.decide(open_run(call, message))
    return {
        **{name: getattr(decision, name) for name in decision.__dataclass_fields__},
        "latency_ms": round((time.perf_counter() - started) * 1000, 3),
        "trace_id": call.trace_id,
    }


ENDPOINTS = (route,)
