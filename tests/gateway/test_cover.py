"""A backup or another member of a pool is sent what is its own."""

import pytest

from reach_cli.store.records.turns import Claim
from tests.support.servers import served


@pytest.fixture
def covered(closed_url):
    way = {"endpoint": closed_url, "retries": 0, "idempotent": True}
    return {"channels": [way], "backup": "finance"}


async def test_a_backup_has_its_own_token_state_and_claim(shop, agents, covered):
    async with served(shop(orders=covered)) as server:
        seen = []

        def answer(body):
            _, path = server.gateway.services.tokens.read(body["token"])
            seen.append((path, body["state"], server.gateway.running[body["turn_id"]].claim))
            return {"reply_text": "ok", "state": {"task": 1}}

        agents.answers["finance"] = answer
        for _ in range(2):
            await server.chat("order", session_id="s")
    assert seen == [(["finance"], {}, Claim.ONCE), (["finance"], {"task": 1}, Claim.ONCE)]


async def test_a_backup_is_kept_within_its_own_budget(shop, agents, covered):
    root = shop(orders=covered, finance={"context_tokens": 1000})
    async with served(root) as server:
        failure = (await server.chat("order " * 1000)).json()
    assert (failure["status"], failure["matched_agent"], agents.calls) == (502, "orders", [])


async def test_a_message_goes_to_the_member_of_a_pool_that_has_room(project, agents):
    small = agents.declare("small", "help.ask", cost_rank=1, context_tokens=1000)
    large = agents.declare("large", "help.ask", cost_rank=2, context_tokens=10_000)
    routing = {"strategy": "rules_only", "high_cost_when_over": 10}
    files = {"agents/small.yaml": small, "agents/large.yaml": large}
    async with served(project(files | {"reach.yaml": {"routing": routing}})) as server:
        answers = [await server.chat("word " * n, capability="help.ask") for n in (1, 1000, 9000)]
    assert [call["agent"] for call in agents.calls] == ["small", "large"]
    assert answers[-1].status_code == 413
