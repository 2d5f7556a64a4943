import pytest

from tests.support.backend import bearer
from tests.support.servers import eventually


@pytest.mark.parametrize("patterns", [[], ["money"]])
async def test_a_reply_is_reviewed_once_its_unknown_action_is_settled(
    open_shop, backend, agents, patterns
):
    shop = await open_shop({"approval": "none"}, human={"review_patterns": patterns})
    reply = agents.answers["orders"]({"message": "A1"})
    agents.answers["orders"] = reply | {"needs_review": not patterns}
    backend.on("refund", 500)
    turn = await shop.ask()
    [action_id] = turn["action_ids"]
    assert (await shop.ended(action_id))["status"] == "unknown"
    await shop.decide(action_id, "settle", done=True)

    async def cases():
        return (await shop.client.get("/v1/inbox", headers=bearer("reader"))).json()["cases"]

    assert [case["draft"]["text"] for case in await eventually(cases)] == ["Your money is back."]
    assert "money" not in (await shop.client.get(f"/v1/turns/{turn['turn_id']}")).text
