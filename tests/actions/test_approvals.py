import asyncio
import base64
import json
from datetime import UTC, datetime

import httpx
import pytest
from standardwebhooks.webhooks import Webhook

from tests.support.backend import KEYS, bearer, shop_files
from tests.support.servers import eventually, served

SECRET = "whsec_" + base64.b64encode(b"k" * 32).decode()


async def test_a_write_and_its_reply_wait_for_approval(open_shop, backend, agents, state):
    shop = await open_shop(state=state)
    response = await shop.client.chat("refund A1", user_id="u1", session_id="s")
    first = response.json()
    [action_id] = first["action_ids"]
    assert (response.status_code, first["status"], backend.requests) == (202, "pending", [])
    assert first["answer"].startswith("Your request (refund) is waiting for approval.")
    action = await shop.action(action_id)
    assert action["arguments"] == {"order_id": "A1", "customer_id": "u1"}

    agents.answers["orders"] = {"reply_text": "Hello."}
    assert (await shop.ask("meanwhile", session_id="s"))["answer"] == "Hello."
    assert "money" not in json.dumps(agents.calls[-1]["history"])

    assert (await shop.decide(action_id, note="checked")).json()["status"] == "pending"
    turn = await shop.next_answer(first)
    assert (turn["status"], turn["answer"]) == ("completed", "Your money is back.")
    [sent] = backend.requests
    assert sent.json == action["arguments"]
    assert sent.headers["Idempotency-Key"] == action_id
    assert sent.headers["X-Reach-Source-Ref"] == first["turn_id"]
    action = await shop.action(action_id)
    assert (action["decided_by"], action["note"]) == ("approver", "checked")
    steps = [entry["step"] for entry in action["history"]]
    assert steps == ["requested", "approved", "sent", "success"]


async def test_a_rejection_is_told_in_the_users_language(open_shop, backend):
    shop = await open_shop()
    first = await shop.ask("我要退款 A1")
    assert first["answer"] == "您的请求（退款）正在等待审批，目前尚未执行。"
    await shop.decide(first["action_ids"][0], "reject", reason="looks like fraud")
    assert (await shop.next_answer(first))["answer"] == "抱歉，您的请求（退款）未通过审批。"
    assert (await shop.decide(first["action_ids"][0])).status_code == 409
    assert not backend.requests


async def test_an_action_that_nobody_approves_expires(open_shop, backend):
    shop = await open_shop(actions={"approval_timeout": "1h"})
    first = await shop.ask()
    shop.clock.advance(3601)
    assert (await shop.decide(first["action_ids"][0])).status_code == 409
    assert "expired" in (await shop.next_answer(first))["answer"]
    assert not backend.requests


async def test_only_an_approver_of_its_tenant_decides(open_shop, backend, agents):
    keys = [
        {"key": "other", "role": "approver", "tenant": "other"},
        {"key": "looker", "role": "admin", "read_only": True},
        {"key": "stranger", "caller": "kiosk"},
    ]
    shop = await open_shop(keys=keys)
    action_id = await shop.start()
    refused = [await shop.decide(action_id, key=key) for key in ("user", "reader", "looker")]
    assert [each.status_code for each in refused] == [403] * 3
    assert (await shop.decide(action_id, key="other")).status_code == 404
    seen = await shop.client.get(f"/v1/actions/{action_id}", headers=bearer("stranger"))
    assert seen.status_code == 404
    assert (await shop.client.get("/v1/actions", headers=bearer("other"))).json()["actions"] == []

    async def approve_it_itself(body):
        return {"reply_text": str((await shop.decide(action_id, key=body["token"])).status_code)}

    agents.answers["orders"] = approve_it_itself
    assert (await shop.ask())["answer"] == "403"
    assert (await shop.action(action_id))["status"] == "awaiting_approval"


async def test_an_approval_covers_the_arguments_that_were_shown(open_shop):
    shop = await open_shop()
    action_id = await shop.start()
    other = {"order_id": "B2", "customer_id": "u1"}
    assert (await shop.decide(action_id, arguments=other)).status_code == 409
    assert (await shop.decide(action_id, arguments=other | {"order_id": "A1"})).status_code == 200


async def test_of_many_decisions_at_once_one_counts(open_shop, backend, state):
    shop = await open_shop(state=state)
    for order, verbs in [("A1", ["approve", "reject"] * 4), ("B2", ["reject", "approve"] * 4)]:
        action_id = await shop.start(f"refund {order}")
        answers = await asyncio.gather(*(shop.decide(action_id, verb) for verb in verbs))
        [won] = {verb for verb, answer in zip(verbs, answers, strict=True) if answer.is_success}
        status = (await shop.ended(action_id))["status"]
        sent = [each for each in backend.requests if each.json["order_id"] == order]
        assert (status, len(sent)) == (("success", 1) if won == "approve" else ("rejected", 0))


async def test_the_command_approves_while_the_server_runs(open_shop, command):
    shop = await open_shop()
    first = await shop.ask("refund \x1b[2J")
    [action_id] = first["action_ids"]
    listed = await command("actions", "list", "-c", shop.root, "--status", "awaiting_approval")
    shown = await command("actions", "show", action_id[:-3], "-c", shop.root)
    assert action_id in listed.out
    assert f"reach actions approve|reject {action_id}" in shown.out
    assert "\x1b" not in listed.out + shown.out
    done = await command(
        "actions", "approve", action_id, "--by", "ops", "-c", shop.root, "--format", "json"
    )
    assert done.json["decided_by"] == "cli:ops"
    assert (await shop.next_answer(first))["answer"] == "Your money is back."
    late = await command("actions", "reject", action_id, "-c", shop.root)
    assert (late.code, "it is success, decided by cli:ops" in late.err) == (2, True)


async def test_the_command_decides_while_the_server_is_down(
    project, refunding_agent, backend, command, state
):
    root = project(shop_files(refunding_agent, backend.refund_tool(), state=state))
    async with served(root, KEYS["user"]) as client:
        turns = [(await client.chat(f"refund {n}", user_id="u1")).json() for n in "AB"]
    for verb, turn in zip(("approve", "reject"), turns, strict=True):
        assert (await command("actions", verb, turn["action_ids"][0], "-c", root)).code == 0
    async with served(root, KEYS["user"]) as client:
        approved, rejected = [await client.gateway.wait(turn["turn_id"], 20) for turn in turns]
    assert approved.answer == "Your money is back."
    assert "not approved" in rejected.answer
    assert [each.json["order_id"] for each in backend.requests] == ["A"]


async def test_an_outside_system_is_asked_and_answers_by_signed_webhook(open_shop, backend):
    backend.on("approvals", 500, {})
    webhook = {"url": f"{backend.url}/approvals", "secret": SECRET}
    shop = await open_shop(actions={"approval_webhook": webhook})
    action_id = await shop.start()
    await eventually(lambda: backend.heard("approvals"))

    async def asked_again():
        shop.clock.advance(0.5)
        return backend.heard("approvals")[1:]

    [request] = await eventually(asked_again)
    event = Webhook(SECRET).verify(request.body, dict(request.headers))
    assert (event["type"], event["data"]["id"]) == ("action.approval_requested", action_id)

    async def post(body, secret=SECRET):
        now = datetime.now(UTC)
        headers = {
            "webhook-id": "m1",
            "webhook-timestamp": str(int(now.timestamp())),
            "webhook-signature": Webhook(secret).sign("m1", now, body),
        }
        async with httpx.AsyncClient(verify=False) as client:
            url = f"{shop.client.url}/webhook/actions/approval"
            return (await client.post(url, content=body, headers=headers)).status_code

    verdict = json.dumps({"type": "action.approved", "data": {"id": action_id, "by": "finance"}})
    assert await post(verdict, "whsec_" + base64.b64encode(b"x" * 32).decode()) == 401
    assert await post(request.body.decode()) == 422
    assert [await post(verdict), await post(verdict)] == [200, 200]
    assert (await shop.ended(action_id))["decided_by"] == "webhook:finance"
    assert len(backend.heard("refund")) == 1


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (lambda files: files["reach.yaml"]["actions"].update(enabled=False), "switched off"),
        (lambda files: files["agents/orders.yaml"].update(tools=[]), "may not use"),
        (lambda files: files["tools/refund.yaml"].update(allowed_callers=[]), "may not use"),
    ],
    ids=["disabled", "agent", "caller"],
)
async def test_permission_is_checked_again_at_sending(
    open_shop, refunding_agent, backend, change, reason
):
    shop = await open_shop()
    action_id = await shop.start()
    files = shop_files(refunding_agent, backend.refund_tool())
    change(files)
    await shop.edit(files)
    await shop.decide(action_id)
    action = await shop.ended(action_id)
    assert (action["status"], reason in action["error"], backend.requests) == ("failed", True, [])


async def test_what_was_approved_is_sent_even_if_the_file_has_changed(open_shop, backend):
    shop = await open_shop()
    action_id = await shop.start()
    await shop.edit({"tools/refund.yaml": backend.refund_tool(http={"url": f"{backend.url}/wire"})})
    await shop.decide(action_id)
    await shop.ended(action_id)
    assert [each.path for each in backend.requests] == ["/refund"]


async def test_the_list_is_paged_and_filtered(open_shop):
    shop = await open_shop()
    ids = [await shop.start(f"refund {n}") for n in range(5)]
    await shop.decide(ids[2], "reject")
    seen, query = [], {"status": "awaiting_approval", "limit": 3}
    while query.get("before", "start"):
        page = (await shop.client.get("/v1/actions", params=query, headers=bearer("reader"))).json()
        seen += [action["id"] for action in page["actions"]]
        query["before"] = page["next"]
    assert seen == [ids[4], ids[3], ids[1], ids[0]]
