"""The five seconds, the five messages, and accounts that cannot push."""

import asyncio
import time

import pytest

from reach_cli.channels.channel import Request
from reach_cli.channels.tencent import read_xml, signature, write_xml
from reach_cli.channels.wechat import WeChat
from tests.support.servers import eventually

CANNOT_PUSH = {"type": "wechat", "app_secret": None}


@pytest.fixture
def hurried(monkeypatch):
    monkeypatch.setattr(WeChat, "inline_seconds", 0.05)


def slow(w, text):
    """The agent answers once the event is set."""
    go = asyncio.Event()

    async def answer(call):
        await go.wait()
        return {"reply_text": text}

    w.answers(answer)
    return go


def pushed(chat):
    return ["touser" in shown.sent for shown in chat.player.screen]


async def test_a_quick_answer_is_the_webhooks_own_and_needs_no_token(world):
    chat = (await world({"chat": "wechat"}))["chat"]
    await chat.say("你好")
    assert (chat.texts, pushed(chat), chat.player.tokens_issued) == (["helper: 你好"], [False], 0)


async def test_a_slow_answer_is_pushed(world, hurried):
    w = await world({"chat": "wechat"})
    go = slow(w, "久等了")
    await w["chat"].write("你好")
    assert w["chat"].texts == []
    go.set()
    await eventually(lambda: w["chat"].texts)
    assert (w["chat"].texts, pushed(w["chat"])) == (["久等了"], [True])


async def test_what_is_over_the_allowance_comes_with_the_next_message(world, state):
    w = await world({"chat": "wechat"}, state=state)
    chat, pages = w["chat"], [f"{n}" + "字" * 600 for n in range(8)]
    w.answers("\n\n".join(pages))
    said = await chat.say("全部")
    await chat.deliver(said)
    await w.settle()
    assert pushed(chat) == [False, *[True] * 5]
    assert chat.texts[-1] == f"{pages[5]}\n\n（回复 ? 查看后续内容）"
    assert [(each["parts_sent"], each["parts"]) for each in await w.listed("waiting")] == [(6, 8)]

    await chat.say("？")
    assert chat.texts[6:] == pages[6:]
    assert (len(w.agents.calls), chat.player.refusals) == (1, [])


async def test_an_account_that_cannot_push_answers_on_the_next_message(world, monkeypatch):
    w = await world({"chat": CANNOT_PUSH})
    chat, go = w["chat"], slow(w, "第一个答案")
    with monkeypatch.context() as patch:
        patch.setattr(WeChat, "inline_seconds", 0.05)
        await chat.write("第一个问题")
    assert chat.texts == ["正在处理，请稍后回复 ? 查看结果。"]
    go.set()
    await eventually(lambda: w.listed("waiting"))
    w.answers("第二个答案")
    await chat.say("第二个问题")
    assert chat.texts[1:] == ["第一个答案\n\n第二个答案"]
    await chat.say("?")
    assert w.agents.calls[-1]["message"] == "?"


async def test_an_answer_that_nobody_collects_is_listed_after_two_days(world, hurried):
    w = await world({"chat": "wechat"})
    w["chat"].player._takes = lambda token: True
    go = slow(w, "晚了")
    await w["chat"].write("你好")
    w["chat"].player._allowances.clear()
    go.set()
    [waiting] = await eventually(lambda: w.listed("waiting"))
    assert "45047" in waiting["error"]
    w.clock.advance(49 * 3600)
    await w.settle()
    assert [each["status"] for each in await w.listed()] == ["undelivered"]


async def test_an_answer_is_not_written_to_a_platform_that_has_hung_up(world):
    w = await world({"chat": "wechat"})
    go = slow(w, "还在")
    writing = asyncio.create_task(w["chat"].write("你好"))
    await eventually(lambda: w.agents.calls)
    writing.cancel()
    await asyncio.sleep(0.1)
    go.set()
    await eventually(lambda: w.listed("all"))
    w.clock.advance(5)
    await w.settle()
    assert (w["chat"].texts, pushed(w["chat"])) == (["还在"], [True])


async def test_an_unencrypted_message_is_taken_in_plain_mode_only(world):
    w = await world({"safe": "wechat", "plain": {"type": "wechat", "mode": "plain"}})
    now = str(int(time.time()))
    query = {"timestamp": now, "nonce": "1", "signature": signature("played-token", now, "1")}
    fields = {"ToUserName": "gh", "FromUserName": "o1", "MsgType": "text", "MsgId": 1}
    request = Request("POST", query, {}, write_xml(fields | {"Content": "hi"}))
    assert (await w["safe"].post(request)).status_code == 401
    assert read_xml((await w["plain"].post(request)).content)["Content"] == "helper: hi"

    entities = b'<!DOCTYPE x [<!ENTITY a "hi">]><xml><Content>&a;</Content></xml>'
    for name in ("safe", "plain"):
        refused = await w[name].post(Request("POST", query, {}, entities))
        assert (refused.status_code, "entities" in refused.json()["detail"]) == (400, True)
