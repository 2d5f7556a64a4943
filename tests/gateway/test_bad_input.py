import asyncio
import json

import pytest
from aiohttp import web

from reach_cli.core.sse import EventParser
from tests.support.servers import served


def streaming(pieces):
    async def answer(body):
        response = web.StreamResponse(headers={"content-type": "text/event-stream"})
        await response.prepare(body["request"])
        for piece in pieces:
            await response.write(piece)
        return response

    return answer


@pytest.mark.parametrize(
    ("path", "body", "field"),
    [
        ("/v1/agent/chat", {"message": 123}, "message"),
        ("/v1/agent/chat", {"message": " \n"}, "message"),
        ("/v1/agent/chat", {"message": "order", "files": [{"link": "x"}]}, "files"),
        ("/v1/route", {"query": 1.5}, "query"),
    ],
)
async def test_a_malformed_body_names_its_field(shop, agents, path, body, field):
    async with served(shop()) as server:
        response = await server.post(path, json=body)
    assert (response.status_code, agents.calls) == (422, [])
    assert response.json()["detail"].startswith(field)


async def test_a_file_may_say_more_about_itself(shop, agents):
    async with served(shop()) as server:
        await server.chat("order", files=[{"url": "https://files.example/a", "size": 3}])
    assert agents.calls[0]["files"][0]["url"] == "https://files.example/a"


@pytest.mark.parametrize("path", ["/healthz", "/readyz"])
async def test_no_path_of_a_server_without_keys_answers_a_foreign_host(shop, path):
    async with served(shop()) as server:
        assert (await server.get(path, headers={"host": "shop.example"})).status_code == 403


@pytest.mark.parametrize(
    ("whole", "shown"),
    [("Hello", " Hello "), ("Hello there", " Hello  there"), ("Bye", " Hello \n\nBye")],
)
async def test_streamed_text_is_not_sent_again_at_the_end(shop, agents, whole, shown):
    done = f"event: done\ndata: {json.dumps({'reply_text': whole})}\n\n"
    agents.answers["orders"] = streaming([b'data: {"text": " Hello "}\n\n', done.encode()])
    async with served(shop()) as server:
        *deltas, _ = EventParser().feed((await server.chat("order", stream=True)).content)
    assert "".join(json.loads(delta.data)["text"] for delta in deltas) == shown


async def test_an_endless_stream_ends_with_an_error_and_is_stored_as_partial(shop, agents):
    piece = b'data: {"text": "%s"}\n\n' % (b"x" * 4000)
    agents.answers["orders"] = streaming(iter(lambda: piece, None))
    async with served(shop()) as server:
        last = EventParser().feed((await server.chat("order", stream=True)).content)[-1]
        problem = json.loads(last.data)
        stored = (await server.get(f"/v1/turns/{problem['turn_id']}")).json()
    assert (last.name, stored["status"]) == ("error", "partial")
    assert "more than 8,388,608 bytes" in problem["detail"]


async def test_a_stream_whose_turn_is_erased_meanwhile_ends_with_an_error(shop, agents, reach):
    root = shop()

    async def answer(body):
        response = await streaming([b'data: {"text": "one"}\n\n'])(body)
        await asyncio.to_thread(reach, "forget", "--user", "u", "-c", root)
        await response.write(b"data: [DONE]\n\n")
        return response

    agents.answers["orders"] = answer
    async with served(root) as server:
        response = await server.chat("order", stream=True, user_id="u")
    assert [event.name for event in EventParser().feed(response.content)] == ["delta", "error"]


async def test_an_agents_long_error_is_shown_in_short(shop, agents):
    agents.answers["orders"] = streaming([b"event: error\ndata: %s\n\n" % (b"a?" * 500_000)])
    async with served(shop()) as server:
        response = await server.chat("order")
    assert response.status_code == 502
    assert len(response.json()["detail"]) < 400


async def test_a_flood_of_facts_is_cut_to_the_next_agents_budget(shop, agents):
    facts = {f"fact{number}": "x" * 20 for number in range(50_000)} | {"id": "A1"}
    agents.answers["orders"] = {"handoff": {"capability": "finance.refund"}, "facts": facts}
    async with served(shop(finance={"context_tokens": 1000})) as server:
        assert (await server.chat("order")).status_code == 200
    sent = agents.calls[1]["facts"]
    assert sent["id"] == "A1"
    assert 50 < len(sent) < 100
