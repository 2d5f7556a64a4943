import asyncio

import pytest

from tests.support.backend import bearer
from tests.support.scripted_server import hang, hang_up, respond
from tests.support.servers import eventually

UNAPPROVED = {"approval": "none"}
OK = {"ok": True}
DONE = {"state": "done"}


def with_lookup(backend, **fields):
    lookup = {
        "http": {"url": backend.url + "/lookup/{idempotency_key}"},
        "arguments": [],
        "done": "state == 'done'",
        "absent": "state == 'none'",
    }
    return UNAPPROVED | {"status_lookup": lookup, **fields}


async def test_a_write_without_approval_is_done_before_the_reply(open_shop, backend):
    backend.on("refund", {"refund_id": "R1", "card": "4111"})
    bind = {"customer_id": "user_id", "request_no": "idempotency_key"}
    shop = await open_shop(UNAPPROVED | {"bind": bind, "result": ["refund_id"]})
    turn = await shop.ask()
    [action_id] = turn["action_ids"]
    assert (turn["status"], turn["answer"]) == ("completed", "Your money is back.")
    assert backend.requests[0].json["request_no"] == action_id
    assert (await shop.action(action_id))["result"] == {"refund_id": "R1"}


@pytest.mark.parametrize(
    ("idempotent", "answers", "status", "sent"),
    [
        (False, [400], "failed", 1),
        (False, [409], "failed", 1),
        (False, [429, OK], "success", 2),
        (False, [429], "failed", 3),
        (False, [respond(503, Retry_After="1"), OK], "success", 2),
        (False, [500, OK], "unknown", 1),
        (False, [hang_up, OK], "unknown", 1),
        (False, [302, OK], "unknown", 1),
        (False, [202, OK], "unknown", 1),
        (True, [202, OK], "unknown", 1),
        (False, [207, OK], "unknown", 1),
        (False, [respond(200, b"<html>")], "success", 1),
        (True, [hang_up, OK], "success", 2),
        (True, [504, 409, OK], "success", 3),
        (True, [500], "unknown", 3),
        (True, [500, 422], "unknown", 2),
    ],
)
async def test_what_each_answer_leads_to(open_shop, backend, idempotent, answers, status, sent):
    backend.on("refund", *answers)
    shop = await open_shop(UNAPPROVED | {"idempotent": idempotent})
    turn = await shop.ask()
    action = await shop.ended(turn["action_ids"][0])
    assert (action["status"], len(backend.requests)) == (status, sent)
    assert {each.headers["Idempotency-Key"] for each in backend.requests} == {action["id"]}
    assert ("money" in turn["answer"]) == (status == "success")


@pytest.mark.parametrize(
    ("answers", "lookups", "status", "sent"),
    [
        ([hang_up], [DONE], "success", 1),
        ([hang_up], [404, DONE], "success", 1),
        ([hang_up, OK], [404], "unknown", 1),
        ([hang_up, OK], [{"state": "none"}], "success", 2),
        ([hang_up], [{"state": "none"}], "failed", 3),
        ([hang_up], [*[{"state": "none"}] * 6, DONE], "success", 1),
        ([hang_up], [{"state": "processing"}, DONE], "success", 1),
        ([hang_up], [{"state": "processing"}], "unknown", 1),
        ([hang_up], [respond(200, b"<html>log in")], "unknown", 1),
        ([hang_up], [500], "unknown", 1),
        ([202], [*[{"state": "processing"}] * 8, 202, DONE], "success", 1),
        ([202], [{"state": "processing"}], "unknown", 1),
        ([202, OK], [{"state": "none"}], "unknown", 1),
    ],
    ids=[
        *("done", "late", "404", "absent", "never", "a minute", "slow", "stuck", "html", "down"),
        *("accepted", "accepted and stuck", "accepted and absent"),
    ],
)
async def test_a_write_in_doubt_is_looked_up(open_shop, backend, answers, lookups, status, sent):
    backend.on("refund", *answers)
    backend.on("lookup", *lookups)
    shop = await open_shop(with_lookup(backend))
    action = await shop.ended(await shop.start())
    assert (action["status"], len(backend.heard("refund"))) == (status, sent)
    assert backend.heard("lookup")[0].path == f"/lookup/{action['id']}"


@pytest.mark.parametrize(
    ("url_is_right", "status", "sent"), [(True, "success", 3), (False, "unknown", 2)]
)
async def test_a_404_counts_only_from_a_lookup_that_finds_an_earlier_write(
    open_shop, backend, url_is_right, status, sent
):
    backend.on("refund", OK, hang_up, OK)
    shop = await open_shop(with_lookup(backend))
    earlier = await shop.start("refund A1")
    backend.on("lookup", lambda asked: DONE if url_is_right and earlier in asked.path else 404)
    action = await shop.ended(await shop.start("refund B2"))
    assert (action["status"], len(backend.heard("refund"))) == (status, sent)


@pytest.mark.parametrize(
    ("answer", "status"),
    [({"errcode": 0}, "success"), ({"errcode": 7}, "failed"), ({"errCode": 0}, "unknown")],
)
async def test_an_answer_without_its_mark_of_success_is_no_refusal(
    open_shop, backend, answer, status
):
    backend.on("refund", answer)
    shop = await open_shop(UNAPPROVED | {"result": {"success": "errcode == `0`"}})
    assert (await shop.ended(await shop.start()))["status"] == status


@pytest.mark.parametrize(
    ("flag", "answer", "again"),
    [("--done", "Your money is back.", "awaiting_approval"), ("--not-done", "Sorry", "success")],
)
async def test_a_person_settles_what_is_unknown(open_shop, backend, command, flag, answer, again):
    backend.on("refund", hang, OK)
    http = {"url": f"{backend.url}/refund", "timeout_ms": 300}
    shop = await open_shop(UNAPPROVED | {"http": http})
    first = await shop.ask()
    [action_id] = first["action_ids"]
    assert first["answer"].startswith("I cannot yet confirm")
    assert await shop.start() == action_id
    assert (await shop.decide(action_id)).status_code == 409
    assert (await command("actions", "settle", action_id, flag, "-c", shop.root)).code == 0
    assert (await shop.next_answer(first))["answer"].startswith(answer)
    assert len(backend.requests) == 1
    assert (await shop.action(await shop.start()))["status"] == again


async def test_a_slow_write_answers_pending_and_the_reply_follows(open_shop, backend):
    finish = asyncio.Event()

    async def slow(_request):
        await finish.wait()
        return OK

    backend.on("refund", slow)
    shop = await open_shop(UNAPPROVED, actions={"reply_wait": 0.05})
    first = await shop.ask()
    assert (first["status"], "being processed" in first["answer"]) == ("pending", True)
    finish.set()
    assert (await shop.next_answer(first))["answer"] == "Your money is back."


async def test_a_rate_limit_delays_writes_and_fails_none(open_shop, backend):
    shop = await open_shop(UNAPPROVED | {"rate_limit": "1/min", "retries": 0})
    began = shop.clock.now()
    ended = [await shop.ended(await shop.start(f"refund {n}")) for n in range(3)]
    assert [action["status"] for action in ended] == ["success"] * 3
    assert shop.clock.now() - began >= 120


async def test_a_write_that_finds_no_room_in_time_expires(open_shop, backend):
    shop = await open_shop(UNAPPROVED | {"rate_limit": "1/day"})
    await shop.start("refund A1")
    action = await shop.ended(await shop.start("refund B2"))
    assert (action["status"], "rate limit" in action["error"]) == ("expired", True)


async def test_a_flagged_reply_is_reviewed_once_its_action_is_settled(open_shop, backend, agents):
    backend.on("refund", 500)
    shop, reply = await open_shop(UNAPPROVED), agents.answers["orders"]
    agents.answers["orders"] = lambda body: reply(body) | {"needs_review": True}
    first = await shop.ask()
    assert first["answer"].startswith("I cannot yet confirm")
    await shop.decide(first["action_ids"][0], "settle", done=True)
    assert (await shop.next_answer(first))["answer"].startswith("A colleague is checking")
    [case] = (await shop.client.get("/v1/inbox", headers=bearer("approver"))).json()["cases"]
    assert case["draft"]["text"] == "Your money is back."


def with_precheck(backend):
    check = {"http": {"url": backend.url + "/order/{order_id}"}, "expect": "refundable"}
    return {"precheck": check | {"refusal": ["It is too late.", "已超过退款期限。"]}}


@pytest.mark.parametrize("answer", [{"refundable": False}, 404])
async def test_nobody_is_asked_to_approve_what_the_precheck_refuses(open_shop, backend, answer):
    backend.on("order", answer)
    shop = await open_shop(with_precheck(backend))
    assert (await shop.ask("退款 A1"))[
        "answer"
    ] == "抱歉，您的请求（退款）未能办理。已超过退款期限。"
    assert "Idempotency-Key" not in backend.requests[0].headers
    assert not backend.heard("refund")


@pytest.mark.parametrize("later", [{"refundable": False}, 500])
async def test_the_precheck_must_pass_again_after_approval(open_shop, backend, later):
    backend.on("order", {"refundable": True}, later)
    shop = await open_shop(with_precheck(backend))
    action_id = await shop.start()
    await shop.decide(action_id)
    assert (await shop.ended(action_id))["status"] == "failed"
    assert not backend.heard("refund")


async def test_of_two_actions_each_is_reported_when_one_fails(open_shop, backend, agents):
    async def refund(request):
        return OK if (await request.json())["order_id"] == "A1" else 400

    backend.on("refund", refund)
    shop = await open_shop(UNAPPROVED)
    wanted = [{"tool": "refund", "arguments": {"order_id": order}} for order in ("A1", "B2")]
    card = {"type": "text_card", "title": "Refunded"}
    agents.answers["orders"] = {"reply_text": "Both.", "actions": wanted, "attachments": [card]}
    turn = await shop.ask()
    assert turn["answer"].splitlines() == [
        "Your request (refund) has been carried out.",
        "Sorry, your request (refund) could not be carried out.",
    ]
    assert turn["attachments"] == []


@pytest.mark.parametrize(
    ("second", "settings", "key", "why"),
    [
        ({"tool": "refund", "arguments": {}}, {}, "user", "required property"),
        ({"tool": "wire_money"}, {}, "user", "there is no tool"),
        (None, {"actions": {"enabled": False}}, "user", "switched off"),
        (None, {}, "reader", "read-only"),
    ],
)
async def test_a_reply_with_a_bad_action_starts_none_and_is_not_shown(
    open_shop, backend, agents, second, settings, key, why
):
    shop = await open_shop(UNAPPROVED, **settings)
    wanted = [{"tool": "refund", "arguments": {"order_id": "A1"}}, *([second] if second else [])]
    agents.answers["orders"] = {"reply_text": "Your money is back.", "actions": wanted}
    turn = await shop.ask(headers=bearer(key))
    assert turn["answer"] == "Sorry, I cannot carry out that request. Nothing has been changed."
    assert (why in turn["error"]["detail"], turn["action_ids"], backend.requests) == (True, [], [])


@pytest.mark.parametrize("state", ["postgres"], indirect=True)
@pytest.mark.parametrize(
    ("kind", "meanwhile", "sent"),
    [("plain", "unknown", 1), ("lookup", "unknown", 1), ("idempotent", "success", 2)],
)
async def test_a_replica_taken_for_dead_may_only_be_paused(
    open_shop, backend, state, kind, meanwhile, sent
):
    wake = asyncio.Event()

    async def paused(_request):
        await wake.wait()
        return OK

    backend.on("refund", paused, OK)
    backend.on("lookup", {"state": "none"})
    tool = with_lookup(backend) if kind == "lookup" else {"idempotent": kind == "idempotent"}
    tool |= UNAPPROVED | {"http": {"url": f"{backend.url}/refund", "timeout_ms": 60_000}}
    one, other = [await open_shop(tool, state=state, actions={"reply_wait": 0}) for _ in "12"]
    action_id = await one.start()
    await eventually(lambda: backend.heard("refund"))
    store = other.client.gateway.services.store
    await store.transact(("UPDATE actions SET owner = 'p_revoked'", ()))
    assert (await other.ended(action_id))["status"] == meanwhile
    wake.set()
    await one.client.gateway.services.jobs.idle()
    assert (await other.action(action_id))["status"] == "success"
    assert len(backend.heard("refund")) == sent


async def test_a_tool_may_say_that_accepting_is_all_it_does(open_shop, backend):
    backend.on("refund", 202)
    http = {"url": f"{backend.url}/refund", "accepted_is_done": True}
    shop = await open_shop(UNAPPROVED | {"http": http})
    assert (await shop.ask())["answer"] == "Your money is back."


async def test_an_accepted_write_keeps_its_answer_and_is_no_refusal(open_shop, backend):
    backend.on("refund", respond(202, b'{"state": "queued", "job": 7}'))
    backend.on("lookup", DONE)
    shop = await open_shop(with_lookup(backend, result={"success": "state == 'done'"}))
    action = await shop.ended(await shop.start())
    assert (action["status"], action["result"]["job"]) == ("success", 7)


async def test_a_precheck_that_is_only_accepted_has_not_passed(open_shop, backend):
    backend.on("check", 202)
    shop = await open_shop(UNAPPROVED | {"precheck": {"http": {"url": f"{backend.url}/check"}}})
    assert (await shop.ended(await shop.start()))["status"] == "failed"
    assert (len(backend.heard("check")), backend.heard("refund")) == (3, [])


@pytest.mark.parametrize("waiter", ["write", "precheck", "agent"])
async def test_the_pause_before_a_retry_can_be_set(open_shop, refunding_agent, backend, waiter):
    tool = UNAPPROVED | {"retry_wait": "10m"}
    backend.on("busy", 429, {"reply_text": "Here."})
    busy = {"url": f"{backend.url}/busy"}
    if waiter == "agent":
        refunding_agent["channels"] = [{"endpoint": busy["url"], "retry_wait": "10m"}]
    else:
        tool |= {"http": busy} if waiter == "write" else {"precheck": {"http": busy}}
    shop = await open_shop(tool)
    began = shop.clock.now()
    await shop.ask()
    assert len(backend.heard("busy")) == 2
    assert 300 <= shop.clock.now() - began < 700
