import asyncio

import pytest
from aiohttp import web
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from prometheus_client.parser import text_string_to_metric_families

from tests.cluster.conftest import ADMIN, TEAM
from tests.support.loopback import listening
from tests.support.projects import write_files
from tests.support.servers import eventually, served

TRACE, CALLERS_SPAN = "0af7651916cd43dd8448eb211c80319c", "b7ad6b7169203331"
TRACEPARENT = f"00-{TRACE}-{CALLERS_SPAN}-01"


async def scrape(server):
    families = text_string_to_metric_families((await server.get("/metrics")).text)
    return {
        (sample.name, *sample.labels.values()): sample.value
        for family in families
        for sample in family.samples
    }


async def test_metrics_count_what_happened(shop, state, replica, agents):
    server = await replica(shop({"version": "1.2"}, state=state))
    usage = {"input_tokens": 7, "output_tokens": 3}
    agents.answers["orders"] = {"reply_text": "ok", "usage": usage}
    agents.answers["finance"] = lambda body: web.Response(status=500)
    for text in ("order", "order", "nonsense", "refund"):
        await server.chat(text)
    counted = await scrape(server)
    expected = {
        ("reach_turns_total", "api", "completed"): 2,
        ("reach_turns_total", "api", "failed"): 1,
        ("reach_decisions_total", "orders", "rule"): 2,
        ("reach_decisions_total", "none", "fallback"): 1,
        ("reach_refusals_total",): 1,
        ("reach_confidence_sum", "rule"): 3,
        ("reach_agent_call_seconds_count", "orders", "ok", "1.2"): 2,
        ("reach_agent_call_seconds_count", "finance", "error", ""): 1,
        ("reach_tokens_total", "orders", "input"): 14,
        ("reach_queue_depth", "running_turns"): 0,
        ("reach_store_up",): 1,
    }
    assert {key: counted.get(key) for key in expected} == expected


async def test_no_caller_can_add_a_series(shop, replica):
    server = await replica(shop())

    async def series_after(word):
        fields = dict.fromkeys(("caller", "tenant", "user_id", "source"), word)
        assert (await server.chat(f"order {word}", **fields)).is_success
        await server.post("/v1/route", json={"query": "order", "channel": word})
        return set(await scrape(server))

    assert await series_after("one") == await series_after("two")


async def test_metrics_need_a_readers_key(shop, replica):
    server = await replica(shop())
    for key, status in (("", 401), (TEAM, 403)):
        answer = await server.get("/metrics", headers={"authorization": f"Bearer {key}".strip()})
        assert answer.status_code == status


@pytest.fixture
async def receiver():
    """Keeps what is POSTed to it, read with OpenTelemetry's own definitions."""

    class Receiver:
        bodies, status = [], 200

        def spans(self):
            requests = map(ExportTraceServiceRequest.FromString, self.bodies)
            return [s for r in requests for s in r.resource_spans[0].scope_spans[0].spans]

    async def take(request):
        assert request.content_type == "application/x-protobuf"
        kept.bodies.append(await request.read())
        return web.Response(status=kept.status)

    kept, app = Receiver(), web.Application()
    app.router.add_post("/v1/traces", take)
    async with listening(app) as url:
        kept.otlp = {"endpoint": url}
        yield kept


async def test_a_turn_joins_the_callers_trace_and_the_agents_join_the_turns(shop, receiver, agents):
    handoff = {"capability": "finance.refund", "reason": "hush-reason"}
    agents.answers["orders"] = {"reply_text": "hush-reply", "handoff": handoff}
    headers = {"traceparent": TRACEPARENT, "tracestate": "vendor=1"}
    async with served(shop(observability={"otlp": receiver.otlp}), ADMIN) as server:
        answer = await server.chat("order hush", headers, user_id="hush", session_id="hush")
    assert answer.json()["trace_id"] == TRACE

    spans = {span.name: span for span in receiver.spans()}
    assert sorted(spans) == ["invoke_agent finance", "invoke_agent orders", "route", "turn"]
    turn = spans.pop("turn")
    assert (turn.trace_id.hex(), turn.parent_span_id.hex()) == (TRACE, CALLERS_SPAN)
    assert [event.name for event in turn.events] == ["handoff"]
    for span in spans.values():
        assert span.parent_span_id == turn.span_id
        assert turn.start_time_unix_nano - 10**6 <= span.start_time_unix_nano
        assert span.start_time_unix_nano <= span.end_time_unix_nano <= turn.end_time_unix_nano
    for call in agents.calls:
        parent = spans[f"invoke_agent {call['agent']}"].span_id.hex()
        assert call["headers"]["traceparent"] == f"00-{TRACE}-{parent}-01"
        assert call["headers"]["tracestate"] == "vendor=1"
    assert b"hush" not in b"".join(receiver.bodies)


async def test_a_call_back_hangs_beneath_the_agent_that_made_it(shop, receiver, agents):
    async def calling_back(body):
        await server.chat("refund", {"authorization": f"Bearer {body['token']}"})
        return {"reply_text": "ok"}

    agents.answers["orders"] = calling_back
    async with served(shop(observability={"otlp": receiver.otlp}), ADMIN) as server:
        await server.chat("order", {"x-reach-trace": "ticket-7"})
    spans = receiver.spans()
    names = {span.span_id: span.name for span in spans}
    parents = {names.get(span.parent_span_id) for span in spans if span.name == "turn"}
    assert parents == {None, "invoke_agent orders"}
    assert len({span.trace_id for span in spans}) == 1


async def test_tools_and_actions_are_counted_and_traced(shop, receiver, scripted, agents):
    def said(**message):
        return {"choices": [{"message": {"role": "assistant", **message}}]}

    def tool(name, **fields):
        way = {"method": "POST", "url": f"{agents.url}/{name}"}
        schema = {"type": "object", "properties": {"message": {"type": "string"}}}
        return {"name": name, "public": True, "parameters": schema, "http": way, **fields}

    arguments = '{"message": "hush"}'
    calls = [
        {"id": name, "type": "function", "function": {"name": name, "arguments": arguments}}
        for name in ("look", "pay")
    ]
    model = await scripted(said(tool_calls=calls), said(content="done"))
    way = {"type": "openai", "endpoint": model.url, "model": "m"}
    root = shop(
        {"transport": way, "tools": ["look", "pay"]},
        observability={"otlp": receiver.otlp},
        actions={"enabled": True},
    )
    tools = [tool("look", behavior="read_only"), tool("pay", behavior="write", approval="none")]
    write_files(root, {f"tools/{each['name']}.yaml": each for each in tools})
    async with served(root, ADMIN) as server:
        assert (await server.chat("order")).json()["status"] == "completed"
        counted = await scrape(server)
    assert counted["reach_tool_call_seconds_count", "ok", "look"] == 1
    assert counted["reach_actions_total", "success", "pay"] == 1
    spans = {span.name: span for span in receiver.spans()}
    assert spans["execute_tool look"].parent_span_id == spans["invoke_agent orders"].span_id
    parent = spans["invoke_agent orders"]
    sent = f"00-{parent.trace_id.hex()}-{parent.span_id.hex()}-01"
    assert [heard.headers["traceparent"] for heard in model.heard] == [sent] * 2
    assert "action" in [event.name for event in spans["turn"].events]
    assert b"hush" not in b"".join(receiver.bodies)


async def test_what_follows_a_pending_turn_is_a_span_of_it(shop, receiver, agents):
    agents.answers["orders"] = {"reply_text": "hush", "needs_review": True}
    async with served(shop(observability={"otlp": receiver.otlp}), ADMIN) as server:
        await server.chat("order", {"traceparent": TRACEPARENT})
        [case] = (await server.get("/v1/inbox")).json()["cases"]
        await server.post(f"/v1/inbox/{case['id']}/approve", json={})
        await server.gateway.services.jobs.idle()
        assert (await scrape(server))["reach_decisions_total", "orders", "rule"] == 1
    turn, settled = (span for span in receiver.spans() if span.name in ("turn", "settled"))
    assert (settled.trace_id.hex(), settled.parent_span_id) == (TRACE, turn.span_id)
    assert [event.name for event in settled.events] == ["review"]
    assert settled.attributes[0].value.string_value == "completed"
    assert b"hush" not in b"".join(receiver.bodies)


async def test_text_is_exported_only_when_asked_and_failures_are_marked(shop, receiver, agents):
    agents.answers["orders"] = lambda body: web.Response(status=500)
    otlp = receiver.otlp | {"include_text": True}
    async with served(shop(observability={"otlp": otlp}), ADMIN) as server:
        await server.chat("order 查单")
    assert "order 查单".encode() in receiver.bodies[0]
    failed = {span.name for span in receiver.spans() if span.status.code == 2}
    assert failed == {"turn", "invoke_agent orders"}


async def test_the_caller_decides_the_sampling_and_else_the_setting(shop, receiver, agents):
    otlp = receiver.otlp | {"sample": 0}
    async with served(shop(observability={"otlp": otlp}), ADMIN) as server:
        for headers in ({}, {"traceparent": TRACEPARENT[:-2] + "02"}, {"traceparent": TRACEPARENT}):
            await server.chat("order", headers)
    assert [call["headers"]["traceparent"][-2:] for call in agents.calls] == ["00", "00", "01"]
    assert [span.name for span in receiver.spans()].count("turn") == 1


@pytest.mark.parametrize(
    ("given", "passed_on"),
    [
        (TRACEPARENT, TRACEPARENT),
        (f"01-{TRACE}-{CALLERS_SPAN}-03-future", TRACEPARENT),
        (TRACEPARENT.upper(), None),
        (f"00-{'0' * 32}-{CALLERS_SPAN}-01", None),
        (f"ff-{TRACE}-{CALLERS_SPAN}-01", None),
    ],
)
async def test_without_spans_the_callers_context_is_passed_on(
    shop, replica, agents, given, passed_on
):
    await (await replica(shop())).chat("order", {"traceparent": given})
    assert agents.calls[0]["headers"].get("traceparent") == passed_on


async def test_a_receiver_that_refuses_costs_no_turn(shop, receiver, replica):
    receiver.status = 400
    server = await replica(shop(observability={"otlp": receiver.otlp}))
    answers = await asyncio.gather(*(server.chat("order") for _ in range(5)))
    assert all(answer.is_success for answer in answers)

    async def warned():
        return ("reach_warnings_total", "export_spans_failed") in await scrape(server)

    await eventually(warned)
