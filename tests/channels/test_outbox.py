import asyncio
import logging
from dataclasses import replace

import pytest

from reach_cli.channels.channel import Request
from reach_cli.core.bounds import CHANNEL_REPLY_CHARACTERS
from reach_cli.offline.platforms.player import Said, number_for
from reach_cli.store.retention import expire, forget
from tests.support.platforms import KEY
from tests.support.servers import eventually, served

NOTIFIER = {"access_policy": {"may_notify": ["ops"]}}
ALERTS = {"alerts": {"channel": "ops", "to": "C1"}}
THREE_PARTS = "\n\n".join(letter * 1500 for letter in "abc")


@pytest.mark.parametrize("kind", ["wecom", "feishu"])
async def test_one_token_serves_all_and_a_stale_one_is_replaced(world, kind):
    w = await world({"chat": kind})
    chat = w["chat"]
    await asyncio.gather(*(chat.write("hi", f"user{n}") for n in range(10)))
    await w.settle()
    assert chat.player.tokens_issued == 1
    chat.player.fail("token_expired")
    await asyncio.gather(*(chat.write("hi", f"user{n}") for n in range(10)))
    await w.settle()
    assert (len(chat.texts), chat.player.tokens_issued) == (20, 2)


async def test_answers_keep_their_order_through_retries(world, state):
    w = await world({"chat": "wecom"}, state=state)
    w["chat"].player.fail("busy", "rate_limit", "busy")
    for number in range(5):
        await w["chat"].write(f"m{number}")
    await w.settle()
    assert w["chat"].texts == [f"helper: m{number}" for number in range(5)]
    newest, *older = await w.listed("all")
    page = await w.server.get("/v1/deliveries", params={"status": "all", "before": newest["id"]})
    assert page.json()["deliveries"] == older


async def test_two_replicas_that_both_get_each_message_send_each_part_once(world, state):
    w = await world({"chat": "wecom"}, state=state)
    chat = w["chat"]
    w.answers(THREE_PARTS)
    async with served(w.root, KEY, clock=w.clock) as second:
        twin = replace(chat, world=replace(w, server=second))
        messages = [Said(10**6 + number, f"user{number % 3}", "hi") for number in range(9)]
        await asyncio.gather(*(way.deliver(said) for said in messages for way in (chat, twin)))

        async def all_delivered():
            return len(await w.listed("delivered")) == 9

        await eventually(all_delivered)
    for user in ("user0", "user1", "user2"):
        assert "".join(s.text[0] for s in chat.player.screen if s.chat == user) == "abc" * 3
    assert len(w.agents.calls) == 9


async def test_a_send_outlasts_a_token_that_is_replaced_as_soon_as_it_is_fetched(world):
    w = await world({"chat": "wecom"})
    w["chat"].player.fail("token_expired", "token_expired")
    await w["chat"].say("hi")
    assert (w["chat"].texts, await w.listed()) == (["helper: hi"], [])


async def test_a_part_in_doubt_stops_the_rest_until_somebody_has_looked(world, state):
    w = await world({"chat": "wecom"}, state=state)
    w.answers(THREE_PARTS)
    w["chat"].player.fail(None, "cut")
    await w["chat"].say("hi")
    [doubt] = await w.listed()
    assert (doubt["status"], doubt["parts_sent"], doubt["parts"]) == ("in_doubt", 1, 3)
    await expire(w.store, w.clock.now() + 10**8, 0)
    await w.act(f"deliveries/{doubt['id']}/resend", arrived=True)
    assert [text[0] for text in w["chat"].texts] == ["a", "b", "c"]


@pytest.mark.parametrize(("kind", "status"), [("slack", "in_doubt"), ("feishu", "delivered")])
async def test_a_claim_left_by_a_dead_process_is_not_sent_twice(world, kind, status):
    w = await world({"chat": kind})
    await w["chat"].say("hi")
    crash = "UPDATE deliveries SET status = 'sending', sent = 0, owner = 'dead', due_at = 1e12"
    await w.store.transact((crash, ()))
    await eventually(lambda: w.listed(status))
    assert w["chat"].texts == ["helper: hi"]


async def test_a_message_queues_for_an_hour_and_no_longer(world):
    w = await world({"chat": "wecom"})
    w["chat"].player.next_fault = lambda: "rate_limit"
    w["chat"].player.errors = {
        "rate_limit": type(w["chat"].player.accepted)(b"", 429, {"Retry-After": "700"})
    }
    await w["chat"].say("hi")
    [late] = await w.listed()
    assert (late["status"], len(w["chat"].player.refusals)) == ("undelivered", 6)
    assert "an hour" in late["error"]


async def test_the_accounts_rate_holds_over_many_chats(world):
    w = await world({"chat": {"type": "slack", "rate_limit": "2/min"}})
    started = w.clock.now()
    for number in range(6):
        await w["chat"].write("hi", f"user{number}")
    await w.settle()
    assert len(w["chat"].texts) == 6
    assert w.clock.now() - started >= 120


async def test_a_failed_turn_gets_an_apology_and_is_listed(world):
    w = await world({"chat": "slack", "ops": "slack"}, observability=ALERTS)
    w.answers({"wrong": "shape"})
    await w["chat"].say("退款")
    assert w["chat"].texts == ["抱歉，处理您的消息时出了问题，我们正在排查。"]
    [missing] = await w.listed()
    assert (missing["kind"], "reply_text" in missing["error"]) == ("unanswered", True)
    assert (await w.act(f"deliveries/{missing['id']}/resend")).status_code == 409
    await w.act(f"deliveries/{missing['id']}/discard")

    w.answers("x" * (CHANNEL_REPLY_CHARACTERS + 1))
    await w["chat"].say("everything")
    assert ["characters long" in each["error"] for each in await w.listed()] == [True]
    assert "is undelivered" in w["ops"].texts[0]


async def test_a_slow_turn_sends_its_notice_first(world):
    notice = {"waiting_notice": "One moment.", "waiting_notice_after": "10ms"}
    w = await world({"chat": "slack"}, agent=notice)

    async def answer(call):
        await eventually(lambda: w["chat"].texts)
        return {"reply_text": "Here."}

    w.answers(answer)
    await w["chat"].say("hi")
    assert w["chat"].texts == ["One moment.", "Here."]


async def test_a_run_of_failed_verifications_raises_one_alert(world, caplog):
    w = await world({"chat": "telegram", "ops": "slack"}, observability=ALERTS)
    with caplog.at_level(logging.WARNING, "reach"):
        for count in range(1, 13):
            await w["chat"].post(Request("POST", {}, {}, b"{}"))
            await w.settle()
            assert len(w["ops"].texts) == (count >= 5)
    assert '"chat" keep failing verification' in w["ops"].texts[0]
    assert 'verification_failures_total{channel="chat"} 12' in (await w.server.get("/metrics")).text


async def test_an_answer_can_go_to_another_channel(world):
    form = {"type": "webhook", "reply_via": {"channel": "ops", "to": "C9"}}
    w = await world({"form": form, "ops": "slack", "other": "slack"}, agent=NOTIFIER)
    await w["form"].say("from the form")
    for channel in ("ops", "other"):
        await w.server.chat("from the API", deliver_to={"channel": channel, "to": "C8"})
    await w.settle()
    shown = [(each.chat, each.text) for each in w["ops"].player.screen]
    assert shown == [("C9", "helper: from the form"), ("C8", "helper: from the API")]
    assert w["form"].texts == w["other"].texts == []
    assert ["may not start a message" in each["error"] for each in await w.listed()] == [True]


async def test_a_caller_cannot_reach_another_tenant_or_everybody(world):
    w = await world({"ops": {"type": "wecom", "tenant": "acme"}}, agent=NOTIFIER)
    for tenant, to in (("rival", "ann"), ("acme", "@all"), ("acme", "bob")):
        await w.server.chat("hi", tenant=tenant, deliver_to={"channel": "ops", "to": to})
    await w.settle()
    assert [each.chat for each in w["ops"].player.screen] == ["bob"]
    assert sorted(each["error"] for each in await w.listed()) == [
        'channel "ops" belongs to another tenant',
        'channel "ops" does not send to everybody',
    ]


async def test_an_agent_notifies_only_where_its_policy_allows(world):
    w = await world({"chat": "slack", "ops": "wecom"}, agent=NOTIFIER)
    statuses = []

    async def answer(call):
        headers = {"authorization": f"Bearer {call['token']}", "idempotency-key": "k"}
        for where in ("ops ann", "ops ann", "ops bob", "chat C1", "ops @all", "ops "):
            body = dict(zip(("channel", "to"), where.split(" "), strict=True), text="Shipped")
            sent = await w.server.post("/v1/notifications", json=body, headers=headers)
            statuses.append(sent.status_code)
        return {"reply_text": "Told them."}

    w.answers(answer)
    await w["chat"].say("tell ann")
    assert statuses == [202, 202, 422, 403, 422, 422]
    assert w["ops"].texts == ["Shipped"]


async def test_roles_and_tenants_confine_the_lists(world):
    keys = [
        {"key": KEY, "role": "admin"},
        {"key": "user-key"},
        {"key": "reader-key", "role": "reader"},
        {"key": "watching-key", "role": "approver", "read_only": True},
        {"key": "globex-key", "role": "approver", "tenant": "globex"},
    ]
    channels = {"chat": {"type": "slack", "tenant": "acme"}}
    w = await world(channels, server={"api_keys": keys}, human={"enabled": True})
    w["chat"].player.fail("refused")
    await w["chat"].say("human")
    [delivery], [case] = await w.listed(), await w.cases()

    async def statuses(key):
        headers = {"authorization": f"Bearer {key}"}
        calls = [
            w.server.get(f"/v1/deliveries/{delivery['id']}", headers=headers),
            w.server.get(f"/v1/inbox/{case['id']}", headers=headers),
            w.server.post(f"/v1/deliveries/{delivery['id']}/resend", headers=headers),
            w.server.post(f"/v1/inbox/{case['id']}/hand-back", headers=headers),
        ]
        return [(await call).status_code for call in calls]

    assert await statuses("user-key") == [403] * 4
    assert await statuses("reader-key") == await statuses("watching-key") == [200, 200, 403, 403]
    assert await statuses("globex-key") == [404] * 4

    await forget(w.store, "ann")
    assert (await w.listed("all"), await w.cases()) == ([], [])
    assert not await w.store.read("SELECT 1 FROM case_lines")


async def test_a_full_queue_is_not_acknowledged(world):
    w = await world({"chat": "chatwoot"}, background={"queue_limit": 1})
    go = asyncio.Event()

    async def answer(call):
        await go.wait()
        return {"reply_text": "ok"}

    w.answers(answer)
    await w["chat"].write("first")
    refused = await w["chat"].post(w["chat"].player.request(Said(10**6, "bob", "second")))
    go.set()
    assert (refused.status_code, refused.headers["retry-after"]) == (429, "5")


async def test_dingtalk_posts_only_to_its_own_session_webhook_and_only_in_time(world):
    w = await world({"chat": "dingtalk", "elsewhere": "dingtalk"})
    chat, own = w["chat"], w["chat"].player.api_base
    chat.player.api_base = w["elsewhere"].player.api_base
    await chat.say("hi")
    chat.player.api_base = own
    chat.player.fail("refused")
    await chat.say("later", group="team")
    w.clock.advance(2 * 3600)
    await w.act(f"deliveries/{(await w.listed())[0]['id']}/resend")
    direct, group = (shown.sent for shown in chat.player.screen)
    assert (direct["userIds"], group["openConversationId"]) == (["ann"], "cidteam")
    assert w["elsewhere"].texts == []


async def test_an_answer_follows_a_group_that_became_a_supergroup(world):
    w = await world({"chat": "telegram"})
    w["chat"].player.supergroups[-number_for("team")] = -1001234567890
    await w["chat"].say("hi", group="team")
    [shown] = w["chat"].player.screen
    assert (shown.chat, shown.text) == ("-1001234567890", "helper: hi")
    assert "reply_parameters" not in shown.sent
    assert await w.listed() == []


async def test_an_account_sets_how_often_and_how_soon_a_send_is_retried(world):
    w = await world({"chat": {"type": "wecom", "retries": 5, "retry_wait": "1m"}})
    w["chat"].player.fail(*["busy"] * 5)
    began = w.clock.now()
    await w["chat"].say("hi")
    assert w["chat"].texts == ["helper: hi"]
    assert w.clock.now() - began >= 5 * 30
