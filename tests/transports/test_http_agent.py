import json
from codecs import BOM_UTF8

import pytest

from reach_cli.core.errors import CallFailed, CallTimedOut
from reach_cli.core.reply import ActionRequest, Handoff, Reply
from reach_cli.transports.stand_in import stand_in
from tests.support.dispatching import agent
from tests.support.scripted_server import events, hang, hang_up, respond

OK = {"reply_text": "ok"}


def delta(text):
    return ("delta", {"text": text})


async def test_an_agent_is_sent_the_contract(desk, scripted, monkeypatch):
    monkeypatch.setenv("SHOP_KEY", "key-of-the-shop")
    server = await scripted(OK)
    way = {"api_key": "${SHOP_KEY}", "headers": {"X-Team": "blue"}}
    shop = desk(agent(url="/shop", transport=way), settings={"registry": {"base_url": server.url}})
    assert await shop.ask("查单", facts={"order": 7}) == Reply("ok")
    [heard] = server.heard
    contract = "message session_id user_id caller capability history summary facts profile"
    assert heard.json.keys() >= {*contract.split(), "metadata", "trace_id", "hop_count"}
    assert (heard.path, heard.json["message"], heard.json["facts"]) == (
        "/shop",
        "查单",
        {"order": 7},
    )
    assert heard.headers["Authorization"] == "Bearer key-of-the-shop"
    assert (heard.headers["X-Team"], heard.headers["x-reach-trace"]) == ("blue", "trace-1")


async def test_a_reply_as_a_typed_language_writes_it(desk, scripted):
    body = {
        "reply_text": None,
        "attachments": None,
        "facts": {"gone": None},
        "handoff": {"capability": "a.b", "reason": None},
        "actions": [{"tool": "refund", "arguments": None}],
        "their_own_field": 1,
    }
    server = await scripted(respond(200, BOM_UTF8 + json.dumps(body).encode()))
    assert await desk(agent(url=server.url)).ask() == Reply(
        facts={"gone": None}, handoff=Handoff("a.b"), actions=(ActionRequest("refund"),)
    )


@pytest.mark.parametrize(
    ("body", "named"),
    [
        ({"content": "hi"}, '"reply_text" is missing; its keys are ["content"]'),
        ({"reply_text": 5}, '"reply_text" should be a valid string'),
        ({**OK, "handoff": {"to": "x"}}, '"handoff.capability" is missing'),
        ({**OK, "handoff": "x"}, '"handoff" should be an object'),
        ({**OK, "actions": [{"tool": "t", "arguments": []}]}, '"actions.0.arguments" should be'),
        ({**OK, "attachments": [{"type": "video"}]}, '"attachments.0.type" should be'),
        ({**OK, "facts": json.loads('{"a":' * 99 + "1" + "}" * 99)}, "nested more than"),
        (["hi"], 'a JSON object with "reply_text"'),
        (b"<html>", "not JSON"),
    ],
)
async def test_a_wrong_shape_names_the_field_and_is_not_asked_again(desk, scripted, body, named):
    server = await scripted(respond(200, body))
    error = await desk(agent(url=server.url, transport={"idempotent": True})).fails(CallFailed)
    assert named in error.message
    assert len(server.heard) == 1


@pytest.mark.parametrize(
    ("way", "why"),
    [
        (None, "it has no endpoint"),
        ({"endpoint": "/shop"}, "its endpoint is relative"),
        ({"endpoint": "${UNSET_URL}"}, "UNSET_URL is not set"),
        ({"type": "openai", "model": "m"}, "OPENAI_API_KEY is not set"),
    ],
)
async def test_an_unusable_transport_fails_clearly_yet_a_stand_in_answers(desk, way, why):
    error = await desk(agent(transport=way)).fails(CallFailed)
    assert why in error.message and not error.maybe_sent
    assert error.place.path == "agents/shop.yaml"
    pieces = []
    reply = await desk(agent(transport=way), call_agent=stand_in).ask(on_text=pieces.append)
    assert reply.reply_text == "".join(pieces) == "[shop] You said: hello"


async def test_a_stream_may_outlast_the_timeout_while_it_keeps_coming(desk, scripted):
    script = [item for text in "你好啊呀" for item in (delta(text), 0.3)]
    server = await scripted(events(*script, ("ping", "x"), ("done", {"need_followup": True})))
    pieces = []
    shop = desk(agent(url=server.url, transport={"timeout_ms": 1000}))
    assert await shop.ask(on_text=pieces.append) == Reply("你好啊呀", need_followup=True)
    assert pieces == list("你好啊呀")


async def test_an_agent_that_always_streams_can_be_asked_for_a_whole_answer(desk, scripted):
    server = await scripted(events(delta("a"), delta("b"), "[DONE]"), events(delta("a")))
    shop = desk(agent(url=server.url))
    assert await shop.ask() == Reply("ab")
    assert "stopped before its end" in (await shop.fails(CallFailed)).message


async def test_an_agent_that_cannot_stream_answers_whole(desk, scripted):
    pieces = []
    reply = await desk(agent(url=(await scripted(OK)).url)).ask(on_text=pieces.append)
    assert (reply.reply_text, pieces) == ("ok", [])


@pytest.mark.parametrize(
    ("script", "limit"),
    [
        ([("ping", "x"), 0.02] * 500, "first_token_timeout_ms"),
        ([delta("a"), hang], "timeout_ms"),
        ([delta("a"), 0.02] * 500, "stream_timeout_ms"),
    ],
)
async def test_a_stream_is_timed(desk, scripted, script, limit):
    way = {"timeout_ms": 600 if limit == "stream_timeout_ms" else 60_000, limit: 600}
    shop = desk(agent(url=(await scripted(events(*script))).url, transport=way))
    assert (await shop.fails(CallTimedOut, on_text=print)).maybe_sent


@pytest.mark.parametrize("end", [[], [hang_up], [("error", "out of memory")]])
async def test_a_cut_stream_is_an_error_and_nothing_follows_its_text(desk, scripted, end):
    server, spare = await scripted(events(delta("half"), *end)), await scripted(OK)
    shop = desk(
        agent(url=server.url, transport={"idempotent": True}, backup="spare"),
        agent("spare", spare.url),
    )
    pieces = []
    await shop.fails(CallFailed, on_text=pieces.append)
    assert (pieces, len(server.heard), spare.heard) == (["half"], 1, [])
