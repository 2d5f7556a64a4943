import asyncio

import pytest

from reach_cli.lint.load import load_registry
from reach_cli.offline.logs import Log
from tests.support.servers import served
from tests.support.shop import edit


@pytest.fixture
def live(shop, agents):
    """The shop with agents that answer."""
    for name in ("orders", "billing", "promos"):
        way = f"channels: [{{type: http, endpoint: '{agents.url}/{name}'}}]"
        edit(shop / f"agents/{name}.yaml", f"name: {name}", f"name: {name}\n{way}")
    return shop


async def judge(server, message, **verdict):
    trace_id = (await server.chat(message)).json()["trace_id"]
    return await server.post("/v1/feedback", json={"trace_id": trace_id, **verdict})


async def stored(root):
    return await asyncio.to_thread(lambda: list(Log([], [load_registry(root)], since=1)))


async def test_only_feedback_labels_a_stored_turn(live, state, agents):
    edit(live / "reach.yaml", "routing:", f"state: {state}\nrouting:")
    async with served(live) as server:
        await server.chat("my lawyer")
        await judge(server, "查单", correct=True)
        await judge(server, "zzz qqq", correct=True)
        await judge(server, "a coupon for my invoice", expected_capability="billing.invoice")
        wrong = (await judge(server, "my lawyer again", correct=True)).json()
        await server.post("/v1/feedback", json={"turn_id": wrong["turn_id"], "correct": False})
        routed = (await server.post("/v1/route", json={"query": "gift wrap"})).json()
        verdict = {"trace_id": routed["trace_id"], "correct": False, "expected_agent": "orders"}
        assert (await server.post("/v1/feedback", json=verdict)).status_code == 200
    assert [(row.expected_agent, row.rejected_agent) for row in await stored(live)] == [
        (None, None),
        ("orders", None),
        ("none", None),
        ("billing", None),
        (None, "billing"),
        ("orders", None),
    ]


async def test_picks_and_handoffs_are_hints_and_not_labels(live, agents, reach):
    agents.answers["billing"] = {"handoff": {"capability": "promo.coupon"}}
    async with served(live) as server:
        refused = (await server.chat("zzz qqq", session_id="a")).json()
        await server.chat("2", session_id="a")
        await server.chat("my lawyer wants a deal")
        agents.answers["billing"] = {"reply_text": "wait", "handoff": {"capability": "human"}}
        await server.chat("my lawyer wants a person")
    rows = await stored(live)
    assert [row.hint for row in (rows[0], *rows[2:])] == [
        refused["suggestions"][1]["agent"],
        "promos",
        "none",
    ]
    report = (await asyncio.to_thread(reach, "replay", "--since", "1h", "--format", "json")).json
    assert (report["rows"], report["labelled"], report["stages"]["session"]) == (4, 0, 1)
    review = await asyncio.to_thread(reach, "review", ".reach/state.db", "--format", "json")
    assert {"ended with promos", "went to a person"} <= {i["why"] for i in review.json["items"]}


async def test_a_turn_marked_wrong_becomes_an_exclusion(live, reach):
    async with served(live) as server:
        answer = await judge(server, "where is my parcel of land", correct=False)
    assert answer.json()["rejected_agent"] == "orders"
    assert (await asyncio.to_thread(reach, "learn", "--since", "7d")).code == 0
    assert load_registry(live).agents["orders"].excludes == ("where is my parcel of land",)
    assert (
        "no rows in that period" in (await asyncio.to_thread(reach, "replay", "--since", "0s")).err
    )


async def test_bad_feedback_names_its_fault(live):
    async with served(live) as server:
        mistyped = await judge(server, "查单", expected_agent="order")
        assert mistyped.status_code == 422
        assert 'did you mean "orders"' in mistyped.json()["detail"]
        assert (await judge(server, "查单")).status_code == 422
        assert (
            await judge(server, "查单", correct=True, expected_agent="promos")
        ).status_code == 422
        assert (await judge(server, "查单", correct=True, trace_id="other")).status_code == 404


async def test_one_caller_cannot_judge_anothers_turn(live, monkeypatch):
    monkeypatch.setenv("ONE", "first-key")
    monkeypatch.setenv("TWO", "second-key")
    keys = '[{key: "${ONE}", caller: "app:1"}, {key: "${TWO}", caller: "app:2"}]'
    edit(live / "reach.yaml", "routing:", f"server: {{api_keys: {keys}}}\nrouting:")
    async with served(live, "first-key") as server:
        turn = (await server.chat("查单")).json()
        for name in ("trace_id", "turn_id"):
            verdict, other = (
                {name: turn[name], "correct": True},
                {"authorization": "Bearer second-key"},
            )
            assert (
                await server.post("/v1/feedback", json=verdict, headers=other)
            ).status_code == 404
            assert (await server.post("/v1/feedback", json=verdict)).status_code == 200


async def test_forgetting_a_user_erases_their_feedback(live, reach):
    async with served(live) as server:
        turn = (await server.chat("查单", user_id="u1")).json()
        await server.post("/v1/feedback", json={"turn_id": turn["turn_id"], "correct": True})
        assert (await asyncio.to_thread(reach, "forget", "--user", "u1")).code == 0
        assert await server.gateway.services.store.read("SELECT 1 FROM feedback") == []
