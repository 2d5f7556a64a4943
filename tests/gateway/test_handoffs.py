import pytest

from tests.support.servers import served

TO_FINANCE = {"reply_text": "", "handoff": {"capability": "finance.refund", "reason": "money"}}
TO_ORDERS = {"reply_text": "", "handoff": {"capability": "order.track"}}
KEYS = {"api_keys": [{"key": "users-own-key"}]}


async def test_a_handoff_is_one_turn_with_one_trace(shop, agents):
    agents.answers["orders"] = TO_FINANCE | {"facts": {"order_id": "A1"}}
    async with served(shop(finance={"access_policy": {"allowed_callers": ["orders"]}})) as server:
        answer = (await server.chat("order")).json()
        direct = (await server.chat("refund")).json()
    first, second = agents.calls
    assert (answer["matched_agent"], answer["answer"]) == ("finance", "finance: order")
    assert (second["caller"], second["hop_count"]) == ("orders", 1)
    assert (second["facts"], second["trace_id"]) == ({"order_id": "A1"}, first["trace_id"])
    assert direct["status"] == "refused"


async def test_a_handoff_needs_the_targets_permission(shop, agents):
    agents.answers["orders"] = TO_FINANCE
    root = shop(finance={"access_policy": {"allowed_callers": ["user_proxy"]}})
    async with served(root) as server:
        response = await server.chat("order")
    assert (response.status_code, len(agents.calls)) == (403, 1)


@pytest.mark.parametrize(
    ("safety", "path"),
    [
        ({}, "orders -> finance -> orders"),
        ({"loop_detection": False}, "orders -> finance -> orders -> finance -> orders"),
    ],
)
async def test_a_cycle_is_stopped_and_shown(shop, agents, safety, path):
    agents.answers |= {"orders": TO_FINANCE, "finance": TO_ORDERS}
    async with served(shop(safety=safety)) as server:
        response = await server.chat("order")
    assert response.status_code == 508
    assert response.json()["detail"].endswith(f": {path}")


async def test_a_call_back_is_a_hop_that_cannot_change_the_user(shop, agents):
    async with served(shop(server=KEYS), key="users-own-key") as server:

        async def call_back(body):
            token = {"authorization": f"Bearer {body['token']}"}
            assert (await server.get(f"/v1/turns/{body['turn_id']}", headers=token)).is_error
            answer = await server.chat("refund", token, user_id="victim", tenant="other")
            return {"reply_text": answer.json()["answer"]}

        agents.answers["orders"] = call_back
        answer = (await server.chat("order", session_id="s", user_id="u", tenant="t")).json()
        outer, inner = agents.calls
        late = await server.chat("refund", {"authorization": f"Bearer {outer['token']}"})
        forged = await server.chat("refund", {"authorization": f"Bearer {outer['token']}0"})
    assert answer["answer"] == "finance: refund"
    assert (inner["user_id"], inner["tenant"], inner["caller"]) == ("u", "t", "orders")
    assert (inner["hop_count"], inner["trace_id"]) == (1, answer["trace_id"])
    assert (late.status_code, forged.status_code) == (401, 401)


@pytest.mark.parametrize("known_by", ["token", "trace"])
async def test_a_cycle_through_the_api_is_stopped_too(shop, agents, known_by):
    async with served(shop()) as server:

        async def call_back(body):
            headers = {"x-reach-trace": body["trace_id"]}
            if known_by == "token":
                headers = {"authorization": f"Bearer {body['token']}"}
            text = "refund" if body["agent"] == "orders" else "order"
            answer = (await server.chat(text, headers, caller=body["agent"], session_id="s")).json()
            return {"reply_text": answer.get("detail") or answer["answer"]}

        agents.answers |= {"orders": call_back, "finance": call_back}
        answer = (await server.chat("order", session_id="s")).json()
    assert answer["answer"].endswith("orders -> finance -> orders")
    assert len(agents.calls) == 2


async def test_a_limit_after_the_first_agent_does_not_free_the_idempotency_key(shop, agents):
    agents.answers["orders"], key = TO_FINANCE, {"idempotency-key": "k"}
    async with served(shop(finance={"access_policy": {"rate_limit": "1/min"}})) as server:
        await server.chat("refund")
        statuses = [(await server.chat("order", key)).status_code for _ in range(2)]
    assert statuses == [429, 429]
    assert [call["agent"] for call in agents.calls] == ["finance", "orders"]


@pytest.mark.parametrize("caller", [None, "user_proxy"])
async def test_a_trace_id_that_only_agents_know_marks_a_hop(shop, agents, caller):
    async with served(shop()) as server:

        async def call_back(body):
            text = "refund" if body["agent"] == "orders" else "order"
            headers = {"x-reach-trace": body["trace_id"]}
            answer = (await server.chat(text, headers, caller=caller, session_id="s")).json()
            return {"reply_text": answer.get("detail") or answer["answer"]}

        agents.answers |= {"orders": call_back, "finance": call_back}
        answer = (await server.chat("order", session_id="s")).json()
    assert answer["answer"].endswith("orders -> finance -> orders")


async def test_a_users_own_trace_id_does_not_make_the_next_turn_a_hop(shop, agents):
    async with served(shop()) as server:

        async def meanwhile(body):
            await server.chat("refund", trace_id="mine", session_id="other")
            return {"reply_text": "done"}

        agents.answers["orders"] = meanwhile
        await server.chat("order", trace_id="mine")
    second = agents.calls[1]
    assert (second["hop_count"], second["session_id"]) == (0, "other")


async def test_a_call_back_through_the_openai_endpoint_is_a_hop(shop, agents):
    async with served(shop()) as server:

        async def call_back(body):
            request = {"model": "reach", "messages": [{"role": "user", "content": "refund"}]}
            headers = {"x-reach-trace": body["trace_id"]}
            await server.post("/v1/chat/completions", json=request, headers=headers)
            return {"reply_text": "done"}

        agents.answers["orders"] = call_back
        await server.chat("order", user_id="u")
    inner = agents.calls[1]
    assert (inner["hop_count"], inner["caller"], inner["user_id"]) == (1, "orders", "u")
