"""Published vectors, and the vendors' own SDKs as the other side."""

import asyncio
import json
import time

import pytest
import wechatpy
from dingtalk_stream import ChatbotMessage
from slack_sdk import WebClient
from slack_sdk.signature import SignatureVerifier
from standardwebhooks import Webhook
from telebot.types import Update
from wechatpy.crypto import WeChatCrypto
from wechatpy.enterprise.crypto import WeChatCrypto as WeComCrypto
from wechatpy.replies import TextReply

from reach_cli.channels.channel import Request
from reach_cli.channels.feishu import decrypt
from reach_cli.channels.tencent import read_xml
from reach_cli.core.clock import SystemClock
from reach_cli.offline.platforms.player import Said
from reach_cli.offline.platforms.rehearsal import PLAYERS
from tests.channels.accounts import channel_for
from tests.support.projects import unavailable

SLACK_BODY = (
    b"token=xyzz0WbapA4vBCDEFasx0q6G&team_id=T1DC2JH3J&team_domain=testteamnow&channel_id=G8PSS9T3V"
    b"&channel_name=foobar&user_id=U2CERLKJA&user_name=roadrunner&command=%2Fwebhook-collect&text="
    b"&response_url=https%3A%2F%2Fhooks.slack.com%2Fcommands%2FT1DC2JH3J%2F397700885554%2F96rGlfmib"
    b"IGlgcZRskXaIFfN&trigger_id=398738663015.47445629121.803a0bc887a14d10d2c447fce8b6703c"
)


def played(kind):
    return PLAYERS[kind](SystemClock(), "http://127.0.0.1:9")


def test_wechats_url_check_vector():
    signature = "f21891de399b4e33a1a93c9a7b8a8fffb5a443ff"
    query = {"signature": signature, "timestamp": "1410685589", "nonce": "test", "echostr": "hi"}
    channel = channel_for("wechat", at=1410685589, token="test")
    assert channel.verify(Request("GET", query, {}, b"")).body == b"hi"


@pytest.mark.parametrize(
    "vector",
    [
        "QDG6eK jWmYm7qr5nMoAUwZRjGtBxmz3KA1tkAj3ykkR6q2B2C wx5823bf96d3bd56c7 1409659589 263014780"
        " P9nAzCzyDtyTWESHep1vC5X9xho/qYX3Zpb4yKa9SKld1DsH3Iyt3tP3zNdtp+4RPcs8TgAE7OaBO+FZXvnaqQ=="
        " 5c45ff5e21c57e6ad56bac8758b79b1d9ac89fd3 1616140317555161061",
        "123456 kWxPEV2UEDyxWpmPdKC3F4dgPDmOvfKX1HGnEUDS1aR wx49f0ab532d5d035a 1411443780 437374425"
        " 4ByGGj+sVCYcvGeQYhaKIk1o0pQRNbRjxybjTGblXrBaXlTXeOo1+bXFXDQQb1o6co6Yh9Bv41n7hOchLF6p+Q=="
        " dd6b9c95b495b3f7e2901bfbc76c664930ffdb96 5927782489442352469",
    ],
    ids=["A", "B"],
)
async def test_wecoms_url_check_vectors_through_the_server(world, vector):
    token, key, corp_id, timestamp, nonce, echo, signature, plain = vector.split()
    account = {"type": "wecom", "token": token, "encoding_aes_key": key, "corp_id": corp_id}
    w = await world({"chat": account, "other": account | {"corp_id": "wxsomebodyelse"}})
    w.clock.advance(int(timestamp) - w.clock.now())
    query = {"msg_signature": signature, "timestamp": timestamp, "nonce": nonce, "echostr": echo}
    assert (await w["chat"].post(Request("GET", query, {}, b""))).text == plain
    assert (await w["other"].post(Request("GET", query, {}, b""))).status_code == 401


def test_slacks_feishus_and_dingtalks_vectors():
    signature = "v0=a2114d57b48eac39b9ad189dd8316235a7b4a8d21a10bd27519666489c69b503"
    headers = {"x-slack-request-timestamp": "1531420618", "x-slack-signature": signature}
    slack = channel_for("slack", at=1531420618, signing_secret="8f742231b10e8888abcd99yyyzzz85a5")
    assert slack.normalise(slack.verify(Request("POST", {}, headers, SLACK_BODY))) is None

    assert decrypt("test key", "P37w+VZImNgPEO1RBhJ6RtKl7n6zymIbEG1pReEzghk=") == b"hello world"

    headers = {"timestamp": "1577262236757", "sign": "hmPWwU+7lVdm3ZZz0r9tSfx0L4Q26jWOZr9+Gs6EZQM="}
    dingtalk = channel_for("dingtalk", at=1577262236, app_secret="this is secret")
    assert dingtalk.verify(Request("POST", {}, headers, b'{"a": 1}')) == {"a": 1}


@pytest.mark.parametrize(("kind", "Crypto"), [("wechat", WeChatCrypto), ("wecom", WeComCrypto)])
async def test_wechatpy_writes_the_message_and_reads_the_answer(world, kind, Crypto):
    w = await world({"chat": kind})
    account, now = w["chat"].account, str(int(time.time()))
    crypto = Crypto(account["token"], account["encoding_aes_key"], "wx0123456789abcdef")
    xml = TextReply(source="oUser", target="gh_1", content="退款").render()
    sealed = crypto.encrypt_message(xml.replace("</xml>", "<MsgId>7</MsgId></xml>"), "n1", now)
    query = {"timestamp": now, "nonce": "n1", "msg_signature": read_xml(sealed)["MsgSignature"]}
    w.answers("好的 ]]> <ok>")
    response = await w["chat"].post(Request("POST", query, {}, sealed.encode()))
    await w.settle()

    [call] = w.agents.calls
    assert (call["caller"], call["message"]) == ("im_user:chat:oUser", "退款")
    if kind == "wecom":
        assert w["chat"].texts == ["好的 ]]> <ok>"]
        return
    outer = read_xml(response.content)
    signed = (outer["MsgSignature"], outer["TimeStamp"], outer["Nonce"])
    reply = wechatpy.parse_message(crypto.decrypt_message(response.text, *signed))
    assert (reply.source, reply.target, reply.content) == ("gh_1", "oUser", "好的 ]]> <ok>")


async def test_slacks_sdk_signs_for_reach_and_sends_as_reach_does(world):
    w = await world({"chat": "slack"})
    chat, now = w["chat"], str(int(time.time()))

    async def post(payload):
        body = json.dumps(payload)
        signer = SignatureVerifier(chat.account["signing_secret"])
        signature = signer.generate_signature(timestamp=now, body=body)
        headers = {"x-slack-request-timestamp": now, "x-slack-signature": signature}
        return await chat.post(Request("POST", {}, headers, body.encode()))

    assert (await post({"type": "url_verification", "challenge": "c"})).json() == {"challenge": "c"}
    text = "<@UBOT> a &lt; b <mailto:a@b.co|a@b.co> <#C2|ops> <https://b.co/x|docs>"
    event = {"user": "U1", "channel": "C1", "ts": "1.10", "text": text}
    for number, more in enumerate(
        (
            {"type": "message"},
            {"type": "app_mention"},
            {"type": "message", "subtype": "message_changed", "ts": "2"},
        )
    ):
        grants = [{"user_id": "UBOT"}]
        await post({"event_id": f"Ev{number}", "event": event | more, "authorizations": grants})
    await w.settle()
    assert [call["message"] for call in w.agents.calls] == [
        "a < b a@b.co #ops docs (https://b.co/x)"
    ]

    sdk = WebClient(chat.account["bot_token"], base_url=f"{chat.player.api_base}/api/")
    ours = chat.player.screen[0].sent
    await asyncio.to_thread(sdk.chat_postMessage, **ours)
    assert chat.player.screen[1].sent == ours
    assert ours["thread_ts"] == "1.10"


async def test_larks_sdk_reads_the_players_event_and_sends_as_reach_does(world):
    try:
        import lark_oapi as lark
        from lark_oapi.api.im.v1 import CreateMessageRequest, CreateMessageRequestBody
    except ImportError:
        unavailable("needs: pip install --no-deps lark-oapi")
    w = await world({"chat": "feishu"})
    chat, events = w["chat"], []
    account, said = chat.account, await chat.say("退款")
    handler = lark.EventDispatcherHandler.builder(
        account["encrypt_key"], account["verification_token"]
    )
    request, raw = chat.player.request(said), lark.RawRequest()
    raw.uri, raw.body = "/", request.body
    raw.headers = {name.title(): value for name, value in request.headers.items()}
    assert (
        handler.register_p2_im_message_receive_v1(events.append).build().do(raw).status_code == 200
    )
    assert events[0].event.sender.sender_id.open_id == w.agents.calls[0]["user_id"]

    ours = chat.player.screen[0].sent | {"uuid": "another"}
    client = lark.Client.builder().app_id(account["app_id"]).app_secret(account["app_secret"])
    create = client.domain(chat.player.api_base).build().im.v1.message.create
    message = CreateMessageRequest.builder().receive_id_type("chat_id")
    sent = await asyncio.to_thread(
        create, message.request_body(CreateMessageRequestBody(ours)).build()
    )
    assert sent.success()
    assert chat.player.screen[1].sent == ours


def test_dingtalks_and_telegrams_sdks_read_a_message_as_reach_does():
    said = Said(5, "ann", "退款", group="team")
    payload = json.loads(played("dingtalk").request(said).body)
    theirs, ours = ChatbotMessage.from_dict(payload), channel_for("dingtalk").normalise(payload)
    assert (ours.id, ours.user, ours.text, ours.address["url"]) == (
        *(theirs.message_id, theirs.sender_staff_id, theirs.text.content, theirs.session_webhook),
    )
    payload = json.loads(played("telegram").request(said).body)
    theirs, ours = Update.de_json(payload).message, channel_for("telegram").normalise(payload)
    assert (int(ours.user), int(ours.address["to"]), ours.text, ours.address["reply_to"]) == (
        *(theirs.from_user.id, theirs.chat.id, theirs.text, theirs.message_id),
    )


async def test_the_standard_webhooks_library_verifies_an_answer(world):
    w = await world({"chat": "webhook"})
    chat, calls = w["chat"], []
    api = chat.player.api
    chat.player.api = lambda path, call: calls.append(call) or api(path, call)
    w.answers("**Done**")
    said = await chat.say("hello")
    body = Webhook(chat.account["secret"]).verify(calls[0].body, dict(calls[0].headers))
    assert (body["type"], body["data"]) == (
        "message.sent",
        {
            "user_id": "ann",
            "session_id": "ann",
            "in_reply_to": f"msg_{said.number}",
            "text": "**Done**",
            "plain_text": "Done",
            "attachments": [],
        },
    )
