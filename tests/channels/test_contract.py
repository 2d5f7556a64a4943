"""What holds on every channel, through a real server, with the platform on a real socket."""

import asyncio
import base64
import re
from dataclasses import replace

import orjson
import pytest

from reach_cli.config.channel import installed_channels
from reach_cli.offline.platforms.player import FILE, Said
from reach_cli.offline.platforms.rehearsal import PLAYERS

pytestmark = pytest.mark.parametrize("kind", PLAYERS)

CALLERS = {"email": "email_user", "chatwoot": "ticket_user", "webhook": "webhook_user"}
LIMITS = {"wechat": 2048, "wecom": 2048, "dingtalk": 20_000, "feishu": 30_000, "slack": 4000}
MENTIONS = '<!channel> <@U1> <at user_id="all"></at> @someone {{contact.email}} [x](tg://user?id=1)'
ACTIVE = {
    "wechat": r"<a\b|<@",
    "wecom": r"<a\b|<@",
    "dingtalk": r'"at"|atUserIds',
    "feishu": r'<at\b|\\"tag\\":\\"(at|a|md)\\"',
    "slack": r"<[!@]|<tg:",
    "telegram": r"@someone|href",
    "email": r"<at |href",
    "chatwoot": r"\{\{|(?<!\\)<",
    "webhook": r"(?!)",
}


async def pushing(world, kind, **options):
    """A world with one user heard, to whom an agent may push."""
    policy = {"access_policy": {"may_notify": ["chat"]}}
    w = await world({"chat": kind}, agent=policy, **options)
    chat = w["chat"]
    await chat.say("hello")
    [first] = await w.listed("delivered")
    chat.player.screen.clear()

    async def push(text, *faults):
        chat.player.fail(*faults)
        sent = await w.act(
            "notifications", agent="helper", channel="chat", to=first["to"], text=text
        )
        assert sent.status_code == 202, sent.text
        return (await w.server.get(f"/v1/deliveries/{sent.json()['id']}")).json()

    return w, chat, push


async def test_a_message_gets_one_answer_however_often_it_comes(world, kind):
    assert kind in installed_channels()
    w = await world({"chat": kind})
    chat, said = w["chat"], Said(10**6, "ann", "我的订单到哪了 & when")
    await asyncio.gather(*(chat.deliver(said) for _ in range(3)))
    await w.settle()
    await w.stop()
    await w.start()
    w.clock.advance(23 * 3600)
    await chat.deliver(said)
    await w.settle()

    [call] = w.agents.calls
    assert call["message"] == said.text
    user = call["caller"].removeprefix(f"{CALLERS.get(kind, 'im_user')}:chat:")
    is_qualified = kind in ("chatwoot", "dingtalk", "telegram", "wecom")
    assert call["user_id"] == "chat:" * is_qualified + user
    assert chat.texts == [f"helper: {said.text}"]
    [delivery] = await w.listed("all")
    trace = (await w.server.get(f"/v1/traces/{delivery['trace_id']}")).json()
    assert [e["status"] for e in trace["events"] if e["event"] == "delivery"] == ["delivered"]


async def test_people_and_accounts_have_sessions_of_their_own(world, kind):
    w = await world({"one": kind, "two": kind})
    first = await w["one"].say("ann's secret", "ann", group="team")
    await w["one"].say("bob here", "bob", group="team")
    await w["two"].deliver(replace(first, text="same id, other account"))
    await w.settle()
    await w["one"].say("again", "ann", group="team")
    await w["one"].say("my own voice", "ann", by_bot=True)

    histories = {call["message"]: len(call["history"]) for call in w.agents.calls}
    assert histories == {"ann's secret": 0, "bob here": 0, "same id, other account": 0, "again": 2}
    assert w["two"].texts == ["helper: same id, other account"]


async def test_a_forged_or_stale_request_is_refused(world, kind):
    w = await world({"chat": kind})
    chat = w["chat"]
    request = chat.player.request(Said(1, "ann", "hello"))

    def spoiled(values):
        return {k: v[:-3] + "xx=" if re.search("sign|secret", k) else v for k, v in values.items()}

    forged = replace(request, query=spoiled(request.query), headers=spoiled(request.headers))
    statuses = [(await chat.post(forged)).status_code]
    statuses.append((await chat.post(replace(request, query={}, headers={}))).status_code)
    if kind != "telegram":  # It sends no time.
        w.clock.advance(9 * 3600 if kind == "feishu" else 3700 if kind == "dingtalk" else 310)
        statuses.append((await chat.post(request)).status_code)
    await w.settle()
    assert set(statuses) == {401}
    assert not w.agents.calls


async def test_a_file_reaches_the_agent_without_any_credential(world, kind):
    w = await world({"chat": kind})
    await w["chat"].say("", with_file=True)
    [call] = w.agents.calls
    [file] = call["files"]
    assert call["message"]
    if file.get("url"):
        assert file["url"] == f"{w['chat'].player.api_base}/file"
    else:
        assert base64.b64decode(file["data"]) == FILE
    assert "played-" not in orjson.dumps({**call, "headers": None}).decode()


async def test_a_long_answer_comes_whole_and_in_order(world, kind):
    w = await world({"chat": kind})
    lines = [f"第{n}条 👨‍👩‍👧 a<b" for n in range(LIMITS.get(kind, 6000) // 12)]
    w.answers(f"**{'，'.join(lines)}**")
    await w["chat"].say("tell me all")
    texts = w["chat"].texts
    assert len(texts) > (kind not in ("email", "chatwoot", "webhook"))
    assert re.sub(r"[*\\，\s\u200b]", "", "".join(texts)) == "".join(lines).replace(" ", "")
    assert not w["chat"].player.refusals


async def test_text_stays_text_and_attachments_show(world, kind):
    w = await world({"chat": kind})
    cards = [
        {"type": "text_card", "title": "Order <b>", "text": MENTIONS},
    ]
    w.answers({"reply_text": f"**Hi** {MENTIONS}", "attachments": cards})
    await w["chat"].say("hello")
    for shown in w["chat"].player.screen:
        is_mail = kind == "email"
        sent = (
            shown.sent.get_body("html").get_content()
            if is_mail
            else orjson.dumps(shown.sent).decode()
        )
        assert not re.search(
            ACTIVE[kind], sent.replace("\\\\", "\\") if kind == "chatwoot" else sent
        )
    visible = re.sub(r"[\\\u200b]", "", "\n".join(w["chat"].texts))
    assert visible.count(MENTIONS) == 2
    assert "Order <b>" in visible

    link = {"type": "link_card", "title": "Track it", "url": "https://example.com/t?a=1"}
    image = {"type": "image", "url": "https://example.com/map.png"}
    w.answers({"reply_text": "", "attachments": [link, image]})
    await w["chat"].say("where")
    visible = "\n".join(w["chat"].texts)
    assert all(text in visible for text in (link["title"], link["url"], image["url"]))


async def test_a_fault_is_retried_or_listed_and_nothing_shows_twice(world, kind):
    w, chat, push = await pushing(world, kind)
    assert (await push("one", "busy", "busy", "rate_limit"))["status"] == "delivered"
    failed = await push("two", *["busy"] * 4)
    assert failed["status"] == ("in_doubt" if kind == "feishu" else "undelivered")
    assert (chat.texts, len(chat.player.refusals)) == (["one"], 7)
    await w.act(f"deliveries/{failed['id']}/discard")

    refused = await push("three", "refused")
    assert (refused["status"], len(chat.player.refusals)) == ("undelivered", 8)
    assert await w.listed() == [refused]
    assert "played-" not in refused["error"]
    await w.act(f"deliveries/{refused['id']}/resend")
    assert (await w.act(f"deliveries/{refused['id']}/resend")).status_code == 409

    await chat.say("hello again")
    cut = await push("four", "cut")
    assert cut["status"] == ("delivered" if kind == "feishu" else "in_doubt")
    await push("five")
    assert chat.texts == ["one", "three", "helper: hello again", "four", "five"]


async def test_sends_stay_under_the_platforms_rate(world, kind):
    _, chat, push = await pushing(world, kind, paced=True)
    texts = [f"n{n}" for n in range(4 if kind == "wechat" else 32 if kind == "wecom" else 21)]
    for text in texts:
        await push(text)
    assert (chat.texts, chat.player.refusals) == (texts, [])
