import json

import pytest

from reach_cli.config.model import ModelSettings
from reach_cli.core.chat_model import ToolCall
from reach_cli.core.errors import CallFailed
from reach_cli.core.message import File
from reach_cli.core.reply import Reply, Usage
from reach_cli.transports.address import Address
from reach_cli.transports.openai import ask
from reach_cli.transports.openai_model import OpenAIModel, complete
from tests.support.dispatching import agent
from tests.support.scripted_server import events, respond

USAGE = {"prompt_tokens": 9, "completion_tokens": 2}
ASK = [{"role": "user", "content": "hi"}]


def said(**message):
    return {"choices": [{"message": {"role": "assistant", **message}}], "usage": USAGE}


def chunk(finish_reason=None, **delta):
    return {"choices": [{"delta": delta, "finish_reason": finish_reason}], "obfuscation": "x"}


def model_agent(server, **way):
    return agent(url=f"{server.url}/v1", transport={"type": "openai", "model": "small", **way})


def model(outbound, url):
    return OpenAIModel(outbound, ModelSettings.model_validate({"model": "m", "api_base": url}))


async def test_the_provider_gets_the_conversation_and_nothing_private(desk, scripted, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "meant-for-openai-alone")
    server = await scripted(said(content="Soon."))
    shop = desk(model_agent(server, system_prompt="Be brief.", parameters={"temperature": 0.2}))
    reply = await shop.ask(
        "when?",
        history=ASK,
        facts={"order": "A1"},
        files=(File("a.png", "image/png", data="AAAA"),),
        token="the-turn-token",
        user_id="alice",
    )
    assert reply == Reply("Soon.", usage=Usage(9, 2))
    [heard] = server.heard
    system, earlier, last = heard.json["messages"]
    assert system["content"].startswith("Be brief.") and '"order":"A1"' in system["content"]
    assert [earlier] == ASK
    assert last["content"][1]["image_url"]["url"] == "data:image/png;base64,AAAA"
    assert (heard.path, heard.json["temperature"]) == ("/v1/chat/completions", 0.2)
    assert "Authorization" not in heard.headers
    assert "the-turn-token" not in json.dumps(heard.json) and "alice" not in json.dumps(heard.json)
    assert shop.recorded("agent_reply")[0].items() >= {"model": "small", "input_tokens": 9}.items()


async def test_a_stream_gives_text_tool_calls_and_usage(outbound, scripted):
    def piece(index, arguments, **first):
        function = {"arguments": arguments, **({"name": first["id"]} if first else {})}
        return chunk(tool_calls=[{"index": index, "function": function, **first}])

    server = await scripted(
        events(
            chunk(role="assistant", content=""),
            chunk(content="One "),
            chunk(content="moment"),
            piece(0, '{"a"', id="first"),
            piece(1, "{}", id="second"),
            piece(0, ":1}"),
            chunk("tool_calls"),
            {"choices": [], "usage": USAGE},
            "[DONE]",
        )
    )
    pieces = []
    address = Address("the model", server.url, {}, 5, 5, 5)
    completion = await complete(outbound.http, address, {}, ASK, on_text=pieces.append)
    assert (pieces, completion.text, completion.usage) == (
        ["One ", "moment"],
        "One moment",
        Usage(9, 2),
    )
    assert completion.tool_calls == (
        ToolCall("first", "first", '{"a":1}'),
        ToolCall("second", "second", "{}"),
    )


@pytest.mark.parametrize(
    ("step", "words"),
    [
        (events(chunk(content="ha")), "stopped before its end"),
        (events(chunk(content="ha"), {"error": {"message": "overloaded"}}), "overloaded"),
        (said(content=None), '"choices.0.message.content" is missing'),
        (said(content=7), '"choices.0.message.content" should be'),
        (respond(404, {"error": {"message": "no such model"}}), "HTTP 404: no such model"),
        (respond(429, {"error": {"message": "pay up", "code": "insufficient_quota"}}), "pay up"),
    ],
)
async def test_a_fault_is_named_and_not_retried(desk, scripted, step, words):
    server = await scripted(step)
    assert words in (await desk(model_agent(server)).fails(CallFailed, on_text=print)).message
    assert len(server.heard) == 1


async def test_a_provider_cannot_quote_the_key_into_an_error(desk, scripted):
    server = await scripted(respond(401, {"error": {"message": "bad key sk-abc***xyz"}}))
    error = await desk(model_agent(server)).fails(CallFailed)
    assert "sk-abc" not in error.message and "api_key" in error.help


async def test_a_model_that_is_down_is_not_waited_for(outbound, scripted):
    server = await scripted(500)
    for _ in range(5):
        with pytest.raises(CallFailed):
            await model(outbound, server.url).complete(ASK)
    assert len(server.heard) == 3


async def test_two_models_share_one_endpoint(desk, scripted):
    server = await scripted(said(content="ok"))
    shop = desk(model_agent(server, endpoints=[{"model": "a"}, {"model": "b"}]))
    for session in range(20):
        await shop.ask(session_id=str(session))
    assert {heard.json["model"] for heard in server.heard} == {"a", "b"}


async def test_a_tool_loop_is_retried_call_by_call_and_never_started_over(desk, scripted, outbound):
    async def two_steps(turn, registry, agent, transport, model, messages, on_text):
        for _ in range(2):
            await model.run(
                lambda target, _: ask(outbound.http, target, turn, messages, (), None), None
            )

    server, spare = await scripted(429, said(content="step"), 429), await scripted({})
    shop = desk(
        {**model_agent(server), "backup": "spare"}, agent("spare", spare.url), ask_model=two_steps
    )
    assert (await shop.fails(CallFailed)).maybe_sent
    assert [call["attempt"] for call in shop.recorded("agent_call")] == [1, 2, 1, 2, 3]
    assert spare.heard == []
