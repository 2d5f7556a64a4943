"""Traces and figures. A `user` key sees its own callers' turns; `reader` and up see all."""

from typing import Annotated

from pydantic import Field

from reach_cli.core.decision import Via
from reach_cli.core.results import Stats, Trace, TurnList
from reach_cli.core.turn import Status
from reach_cli.offline.traces.reading import MOST_TURNS, Reader, find_trace, list_turns
from reach_cli.offline.traces.stats import Grouping, gather_stats
from reach_cli.server.endpoint import Call, endpoint
from reach_cli.server.requests import Body, Id
from reach_cli.store.turn_search import TurnFilter

Number = Annotated[float, Field(allow_inf_nan=False)]


class _Scope(Body):
    since: Number | None = Field(None, description="Seconds since the epoch, as is `until`.")
    until: Number | None = None
    tenant: Id | None = None
    caller: Id | None = None
    channel: Id | None = None


class StatsQuery(_Scope):
    by: Grouping = "agent"


class TracesQuery(_Scope):
    session_id: Id | None = None
    user_id: Id | None = None
    agent: Id | None = None
    status: Status | None = None
    via: Via | None = None
    min_confidence: Number | None = None
    max_confidence: Number | None = None
    text: Id | None = Field(None, description="Words that the message holds.")
    before: Id | None = Field(None, description="The `next` of the page before.")
    limit: int = Field(20, ge=1, le=MOST_TURNS)


def _reader(call: Call) -> Reader:
    principal = call.principal
    has_patterns = any(mark in caller for caller in principal.callers for mark in "*?[")
    callers = () if has_patterns or principal.is_at_least("reader") else principal.callers
    return Reader(principal.may_read, principal.tenant, callers)


@endpoint("GET", "/v1/traces", role="user", answer=TurnList)
async def list_traces(call: Call, query: TracesQuery) -> TurnList:
    """Stored turns, newest first."""
    wanted = TurnFilter(**query.model_dump(mode="json", exclude={"text", "before", "limit"}))
    store, reader = call.gateway.services.store, _reader(call)
    return await list_turns(
        store, wanted, reader, text=query.text, before=query.before, limit=query.limit
    )


@endpoint("GET", "/v1/traces/{trace_id:path}", role="user", answer=Trace)
async def get_trace(call: Call, trace_id: str) -> Trace:
    """Every step of a trace, by its id or one of its turns' ids; the start of either will do."""
    return await find_trace(call.gateway.services.store, trace_id, _reader(call))


@endpoint("GET", "/v1/stats", role="user", answer=Stats)
async def stats(call: Call, query: StatsQuery) -> Stats:
    """Calls, success, latency and tokens for each agent."""
    wanted = TurnFilter(**query.model_dump(exclude={"by"}))
    return await gather_stats(call.gateway.services.store, wanted, query.by, _reader(call))


ENDPOINTS = (list_traces, get_trace, stats)
