import asyncio
import contextlib
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from reach_cli.channels.channel import Incoming, Request
from reach_cli.core.clock import SystemClock
from reach_cli.core.errors import BadRequest, Unauthorized
from reach_cli.offline.platforms.player import Said
from reach_cli.offline.platforms.rehearsal import PLAYERS
from tests.channels.accounts import channel_for
from tests.support.platforms import KEY
from tests.support.servers import Served, eventually, served, server_process

ODD = [None, 1, 1.5, True, "", "x" * 300, "\n", [], [None], [[1]], {}, {"id": []}]


def paths(value, path=()):
    yield path
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield from paths(value[key], (*path, key))


def changed(value, path, new):
    if not path:
        return new
    copy = value.copy()
    copy[path[0]] = changed(value[path[0]], path[1:], new)
    return copy


@pytest.mark.parametrize("kind", ["slack", "telegram", "dingtalk", "feishu", "chatwoot", "webhook"])
@pytest.mark.parametrize("with_file", [False, True])
def test_a_payload_of_any_shape_is_a_message_or_a_clear_refusal(kind, with_file):
    channel, said = channel_for(kind), Said(1, "ann", "hi", "team", with_file)
    payload = channel.verify(PLAYERS[kind](SystemClock(), "http://127.0.0.1:9").request(said))
    body = payload[1] if kind == "webhook" else payload
    assert isinstance(channel.normalise(payload), Incoming)
    for path in list(paths(body))[1:]:
        for odd in ODD:
            bent = changed(body, path, odd)
            with contextlib.suppress(BadRequest):
                channel.normalise(("id", bent) if kind == "webhook" else bent)


@pytest.mark.parametrize("kind", PLAYERS)
@given(body=st.binary(max_size=40) | st.sampled_from([b"[]", b"<xml/>", b'{"encrypt": "AAAA"}']))
def test_noise_is_refused(kind, body):
    names = ["timestamp", "sign", "x-lark-signature", "x-slack-signature", "msg_signature"]
    values = dict.fromkeys(names, body.decode("latin-1"))
    with pytest.raises((Unauthorized, BadRequest)):
        channel_for(kind).verify(Request("POST", values, values, body))


def test_feishus_url_check_comes_unsigned_and_nothing_else_may():
    player, channel = PLAYERS["feishu"](SystemClock(), ""), channel_for("feishu")
    check = {"type": "url_verification", "challenge": "c", "token": "played-verification-token"}
    answer = channel.normalise(channel.verify(Request("POST", {}, {}, player.sealed(check).body)))
    assert json.loads(answer.body) == {"challenge": "c"}
    for request in (player.sealed(check | {"token": "x"}), player.request(Said(1, "ann", "hi"))):
        with pytest.raises(Unauthorized):
            channel.verify(Request("POST", {}, {}, request.body))


def test_rich_messages_become_text_and_files():
    lines = [[{"tag": "at", "user_id": "@_user_1"}, {"tag": "text", "text": " ask @_user_2 "}]]
    lines += [[{"tag": "img", "image_key": "k"}, {"tag": "a", "text": "here", "href": "http://x"}]]
    message = {"message_id": "m", "chat_id": "c", "content": json.dumps({"content": lines})}
    message["mentions"] = [{"key": "@_user_1", "name": "bot"}, {"key": "@_user_2", "name": "李"}]
    sender = {"sender_type": "user", "sender_id": {"open_id": "u"}}
    header, event = {"event_type": "im.message.receive_v1"}, {"sender": sender, "message": message}
    post = channel_for("feishu").normalise({"header": header, "event": event})
    assert (post.text.strip(), len(post.downloads)) == ("ask @李 \nhere (http://x)", 1)

    pieces = [{"text": "看这个"}, {"type": "picture", "downloadCode": "d"}]
    ids = {"msgId": "m", "senderId": "s", "conversationId": "c", "msgtype": "richText"}
    rich = channel_for("dingtalk").normalise(ids | {"content": {"richText": pieces}})
    assert (rich.text, [file.url for file in rich.downloads]) == ("看这个", ["d"])


async def test_slacks_token_goes_to_no_other_host_and_a_lost_file_keeps_its_name(world):
    w = await world({"chat": "slack", "elsewhere": "slack", "lost": "telegram"})
    calls, other = [], w["elsewhere"].player
    other.api, w["chat"].player.api_base = lambda *call: calls.append(call), other.api_base
    await w["chat"].say("look", with_file=True)
    api = w["lost"].player.api
    w["lost"].player.api = lambda path, call: api(path.replace("photos", "gone"), call)
    await w["lost"].say("look", with_file=True)
    foreign, lost = (call["files"][0] for call in w.agents.calls)
    assert (calls, foreign.get("data")) == ([], None)
    assert {key: value for key, value in lost.items() if value} == {"name": "photo"}


async def test_access_policies_tell_sources_apart(world):
    policy = {"access_policy": {"allowed_callers": ["im_user:staff:*"]}}
    w = await world({"staff": "slack", "public": "slack"}, agent=policy)
    await w["staff"].say("salaries")
    await w["public"].say("salaries")
    assert [call["caller"] for call in w.agents.calls] == ["im_user:staff:ann"]
    assert w["public"].texts[0].startswith("Sorry")


async def test_of_two_replicas_one_polls_telegram_and_the_other_takes_over(world):
    w = await world({"chat": {"type": "telegram", "mode": "polling"}})
    player = w["chat"].player

    def arrive(number):
        player.updates.append(json.loads(player.request(Said(number, "ann", f"m{number}")).body))

    assert (await w["chat"].post(player.request(Said(1, "ann", "hi")))).status_code == 401
    arrive(500)
    await eventually(lambda: player.screen and not player.updates)
    async with served(w.root, KEY) as second:
        assert not await second.gateway.services.lease.holds_duty("poll chat")
        await w.stop()
        arrive(7)  # After an idle week, ids start anywhere.
        await eventually(lambda: len(player.screen) == 2)
    assert w["chat"].texts == ["helper: m500", "helper: m7"]


async def test_a_message_that_a_crash_interrupted_stays_in_the_history(world):
    w = await world({"chat": "slack"})
    await w.stop()
    w.answers(lambda call: asyncio.sleep(60))
    with server_process(w.root) as process:
        async with Served(base_url=process.url, timeout=30) as w.server:
            await w["chat"].write("cancel order 55")
            await eventually(lambda: w.agents.calls)
            process.kill()
    w.answers("Hello.")
    await w.start()
    await w["chat"].write("is it done?")
    await eventually(lambda: len(w.agents.calls) == 2)
    assert w.agents.calls[1]["history"] == [{"role": "user", "content": "cancel order 55"}]


async def test_a_platforms_number_is_not_taken_for_a_customers(world):
    w = await world({"chat": "telegram"}, agent={"access_policy": {"may_notify": ["chat"]}})
    await w["chat"].say("hello")
    [answer], user_id = w["chat"].player.screen, w.agents.calls[0]["user_id"]
    assert user_id == f"chat:{answer.chat}"
    await w.act("notifications", channel="chat", to=user_id, text="Shipped.", agent="helper")
    assert [(each["to"], each["user_id"]) for each in await w.listed("all")] == [
        (answer.chat, user_id)
    ] * 2


async def test_a_channel_may_keep_more_turns_word_for_word(world):
    sessions = {"recent_turns": 1, "recent_turns_by_channel": {"desk": 3}}
    w, kept = await world({"chat": "slack", "desk": "slack"}, sessions=sessions), {}
    for name in ("chat", "desk"):
        for number in range(5):
            await w[name].say(f"m{number}")
        kept[name] = [said["content"] for said in w.agents.calls[-1]["history"][::2]]
    assert kept == {"chat": ["m3"], "desk": ["m1", "m2", "m3"]}
