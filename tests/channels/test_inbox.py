import asyncio

import pytest
from aiohttp import web

from reach_cli.gateway.inbox.asking import asks_for_a_person
from reach_cli.lint.load import load_registry
from reach_cli.store.retention import expire
from tests.support.servers import eventually

STAFFED = {"notify": {"channel": "ops", "to": "C1"}}
NOTICE = "I am passing you to a colleague, who will answer here."
CHECKING = "A colleague is checking the answer. It will follow here."
CHANNELS = {"chat": "telegram", "ops": "slack"}

ASKS = """human|Human, please!|I want to talk to a real person|can I speak with an agent?
I need a human|I don't want a bot, get me a human|live agent|转人工|人工|轉人工客服|我要找人工
不要机器人，转人工|帮我转接人工服务|send help"""
DOES_NOT = """where is my order|the agent said it shipped|I need a human hair wig|人工智能是什么
how do I speak to human resources|I don't want to talk to a human|不用转人工了|安装要人工费吗
pick it up in person|my travel agent booked it|hello, agent, where is it"""


def test_who_asks_for_a_person(project):
    files = {"agents/a.yaml": {"name": "a", "capabilities": ["a.b"]}}
    staffed = load_registry(project(files | {"reach.yaml": {"human": {"phrases": "Send help!"}}}))
    asks, others = (texts.replace("\n", "|").split("|") for texts in (ASKS, DOES_NOT))
    assert [text for text in asks + others if asks_for_a_person(staffed, text)] == asks
    assert not asks_for_a_person(load_registry(project({"reach.yaml": {}})), "human")


async def test_a_person_takes_over_answers_and_hands_back(world, state):
    w = await world(CHANNELS, human=STAFFED, state=state)
    chat = w["chat"]
    await chat.say("my parcel is **late** <!channel>")
    await chat.say("I want to talk to a human")
    await chat.say("hello? human?", with_file=True)
    [case] = await w.cases()
    assert (case["reason"], case["needs_answer"]) == ("asked", True)
    [summons] = w["ops"].player.screen
    assert "my parcel is **late** &lt;!channel&gt;" in summons.sent["text"]
    assert case["id"] in summons.text

    w.clock.advance(30 * 86400)
    await expire(w.store, w.clock.now(), 7 * 86400)
    await chat.say("still there?")
    await w.act(f"inbox/{case['id']}/reply", text="It ships today.")
    shown = (await w.server.get(f"/v1/inbox/{case['id']}")).json()
    roles = [line["role"] for line in shown["transcript"]]
    assert roles == ["user", "bot", "user", "bot", "user", "user", "person"]
    assert shown["transcript"][4]["files"][0]["data"]
    assert (shown["transcript"][-1]["author"], shown["case"]["needs_answer"]) == ("sam", False)
    assert chat.texts[1:] == [NOTICE, "It ships today."]
    assert len(w.agents.calls) == 1

    await w.act(f"inbox/{case['id']}/hand-back")
    await chat.say("thanks")
    assert (chat.texts[-1], await w.cases()) == ("helper: thanks", [])
    assert w.agents.calls[-1]["history"][-1]["content"] == "It ships today."
    late = await w.act(f"inbox/{case['id']}/reply", text="Anything else?")
    assert (late.status_code, "handed back, by sam" in late.text) == (409, True)


@pytest.mark.parametrize("discard", [False, True])
async def test_a_reply_on_its_way_is_held_until_the_hand_back(world, discard):
    w = await world(CHANNELS, human=STAFFED)
    chat, go = w["chat"], asyncio.Event()

    async def answer(call):
        await go.wait()
        return {"reply_text": "A slow answer."}

    w.answers(answer)
    await chat.write("a hard question")
    await eventually(lambda: w.agents.calls)
    await chat.write("human")
    await eventually(lambda: chat.texts)
    go.set()
    await w.settle()
    assert chat.texts == [NOTICE]
    assert [each["text"] for each in await w.listed("held")] == ["A slow answer."]
    [case] = await w.cases()
    assert len(w["ops"].texts) == 1

    w.clock.advance(5 * 3600)
    await w.act(f"inbox/{case['id']}/hand-back", discard_held=discard)
    assert chat.texts == [NOTICE] + ["A slow answer."] * (not discard)


async def test_fallback_handoff_and_failure_each_reach_a_person(world):
    rules = [{"keywords": ["order"], "agent": "helper"}]
    routing = {"strategy": "rules_only", "rules": rules, "fallback": {"action": "human"}}
    w = await world(CHANNELS, routing=routing)
    await w["chat"].say("the weather", "ann")
    w.answers({"reply_text": "One moment.", "handoff": {"capability": "human", "reason": "angry"}})
    await w["chat"].say("my order", "bob")
    w.answers({"wrong": "shape"})
    await w["chat"].say("my order", "cy")
    cases = await w.cases()
    assert [case["reason"] for case in cases] == ["fallback", "handoff", "failure"]
    assert (cases[1]["detail"], "reply_text" in cases[2]["detail"]) == ("angry", True)
    assert (w["chat"].texts, await w.listed()) == ([NOTICE, "One moment.", NOTICE], [])


async def test_an_api_caller_can_fetch_what_a_person_said(world):
    w = await world({}, human={"enabled": True})
    asked = (await w.server.chat("转人工", session_id="s")).json()
    assert (asked["status"], asked["answer"]) == ("human", "正在为您转接人工客服，请稍候。")
    silent = (await w.server.chat("在吗", session_id="s")).json()
    assert (silent["status"], silent["answer"]) == ("human", "")
    await w.act(f"inbox/{(await w.cases())[0]['id']}/reply", text="在的")
    replies = (await w.server.get(f"/v1/turns/{asked['turn_id']}/replies")).json()["replies"]
    assert [reply["text"] for reply in replies] == ["在的"]
    assert (await w.server.chat("hi", session_id="other")).json()["status"] == "completed"


async def test_a_promise_waits_for_approval(world, state):
    human = STAFFED | {"review_patterns": ["will refund", "保证.{0,6}退款"]}
    w = await world(CHANNELS, human=human, state=state)
    chat = w["chat"]
    w.answers("We WILL **refund** you.")
    await chat.say("it broke")
    w.answers({"reply_text": "A guess.", "needs_review": True})
    await chat.say("why")
    w.answers("我们保证三天内退款")
    await chat.say("坏了")
    w.answers("Hello.")
    await chat.say("hello")
    assert chat.texts == [CHECKING, CHECKING, "答复正在由人工核对，稍后发给您。", "Hello."]
    assert "refund" not in str(w.agents.calls[-1]["history"])
    assert "We WILL" in w["ops"].texts[0]

    promise, guess, chinese = await w.cases()
    assert (promise["reason"], promise["detail"], guess["reason"]) == (
        "pattern",
        "will refund",
        "flagged",
    )
    assert (await w.act(f"inbox/{promise['id']}/hand-back")).status_code == 409
    both = await asyncio.gather(*(w.act(f"inbox/{promise['id']}/approve") for _ in range(2)))
    assert sorted(each.status_code for each in both) == [200, 409]
    await w.act(f"inbox/{guess['id']}/approve", text="We will refund half.")
    await w.act(f"inbox/{chinese['id']}/reject")
    assert chat.texts[4:6] == ["We WILL refund you.", "We will refund half."]
    assert (chat.texts[6].startswith("抱歉"), len(chat.texts), await w.cases()) == (True, 7, [])


async def test_a_reviewed_reply_reaches_an_api_caller_only_once_approved(world):
    w = await world({}, human={"review_patterns": ["refund"]})
    w.answers("A refund is due.")
    held = await w.server.chat("money?")
    streamed = await w.server.chat("money?", stream=True)
    path = f"/v1/turns/{held.json()['turn_id']}"
    assert (held.status_code, held.json()["answer"]) == (202, CHECKING)
    assert "A refund is due" not in streamed.text + (await w.server.get(path)).text
    await w.act(f"inbox/{(await w.cases())[0]['id']}/approve")
    settled = (await w.server.get(path)).json()
    assert (settled["status"], settled["answer"]) == ("completed", "A refund is due.")


async def test_chatwoot_opens_a_ticket_and_takes_its_own_conversations_over(world):
    w = await world({"chat": "slack", "tickets": "chatwoot"}, human={"notify": "tickets"})
    tickets = w["tickets"]
    await w["chat"].say("human")
    ticket, opened = tickets.player.screen
    assert opened.text == "[the conversation is now open]"
    assert (ticket.chat, ticket.sent["inbox_id"], ticket.sent["status"]) == (
        "new ticket",
        2,
        "open",
    )
    assert "**user:** human" in ticket.text
    await w.act(f"inbox/{(await w.cases())[0]['id']}/hand-back")

    for way_back in ("there", "here"):
        tickets.player.screen.clear()
        await tickets.say("human")
        [case] = await w.cases()
        assert tickets.texts == ["[the conversation is now open]", NOTICE]
        if way_back == "there":
            event = {
                "event": "conversation_resolved",
                "id": case["session_id"],
                "status": "resolved",
            }
            await tickets.post(tickets.player.signed(event))
        else:
            await w.act(f"inbox/{case['id']}/hand-back")
            await eventually(lambda: tickets.texts[-1] == "[the conversation is now pending]")
        assert await w.cases() == []


async def test_people_answer_another_channels_user_in_the_ticket(world, state):
    channels = {"chat": "slack", "tickets": "chatwoot", "other": "chatwoot"}
    w = await world(channels, human={"notify": "tickets"}, state=state)
    chat, tickets = w["chat"], w["tickets"]
    await chat.say("human")
    await chat.say("it is **urgent**")
    ticket = {
        "id": 1,
        "additional_attributes": tickets.player.screen[0].sent["additional_attributes"],
    }
    tickets.player.screen.clear()

    async def tell(event, on=tickets):
        assert (await on.post(on.player.signed(event))).is_success
        await w.settle()

    def typed(id_, content, sender="user", **more):
        who = {"id": 7, "name": "Kim", "type": sender}
        fields = {"id": id_, "content": content, "sender": who, "conversation": ticket}
        return {"event": "message_created", "message_type": "outgoing", **fields, **more}

    await tell(typed(1, "the transcript", "agent_bot"))
    await tell(typed(2, "between us", private=True))
    await tell(typed(3, "from another account"), w["other"])
    await tell(typed(4, "It ships today."))
    await chat.say("thanks")
    await eventually(lambda: len(tickets.texts) == 2)
    await tell({"event": "conversation_resolved", "status": "resolved", **ticket})
    await tell(typed(4, "It ships today."))
    await tell(typed(5, "too late"))
    assert (chat.texts, await w.cases()) == ([NOTICE, "It ships today."], [])
    assert tickets.texts[:2] == [r"**user:** it is \*\*urgent\*\*", "**user:** thanks"]
    assert ["did not get that" in text for text in tickets.texts[2:]] == [True]
    assert all(each.sent["private"] for each in tickets.player.screen)


@pytest.mark.parametrize("streams", [False, True])
async def test_a_flag_at_the_end_of_a_stream_still_holds_the_text(world, streams):
    w = await world({}, agent={"transport": {"streams": True} if streams else {}})
    body = (
        'event: delta\ndata: {"text": "A guess."}\n\nevent: done\ndata: {"needs_review": true}\n\n'
    )
    w.answers(lambda call: web.Response(text=body, content_type="text/event-stream"))
    assert ("A guess." in (await w.server.chat("why", stream=True)).text) is streams
    assert [case["draft"]["text"] for case in await w.cases()] == ["A guess."]
