from tests.support.backend import KEYS, bearer, shop_files
from tests.support.servers import served


async def test_an_agent_reads_with_its_turns_token_and_no_more(project, agents, backend):
    backend.on("order", {"status": "shipped", "card": "4111"})
    tools = (backend.order_tool(result=["status"]), backend.refund_tool(approval="none"))
    root = project(shop_files(agents.declare("orders", "order.track"), *tools))
    async with served(root, KEYS["user"]) as client:
        answers = []

        async def call(name, key):
            body = {"arguments": {"order_id": "A1", "customer_id": "victim"}}
            return await client.post(f"/v1/tools/{name}", json=body, headers=bearer(key))

        async def look_up(body):
            answers.extend([await call(name, body["token"]) for name in ("order", "refund")])
            return {"reply_text": "ok"}

        agents.answers["orders"] = look_up
        turn_id = (await client.chat("hi", user_id="u1")).json()["turn_id"]
        answers += [await call("order", key) for key in (agents.calls[0]["token"], "approver")]
        events = (await client.gateway.turns.get(turn_id)).events
    assert [each.status_code for each in answers] == [200, 403, 401, 403]
    assert answers[0].json() == {"result": {"status": "shipped"}}
    assert [dict(each.query) for each in backend.requests] == [{"customer_id": "u1"}]
    assert [e["outcome"] for e in events if e["event"] == "tool_call"] == ["ok", "error"]
