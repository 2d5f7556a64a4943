import asyncio

import pytest

from reach_cli.core.decision import Decision, Via
from reach_cli.core.errors import CallFailed
from reach_cli.core.reply import ActionRequest, Handoff, Reply
from reach_cli.routing import reasons
from reach_cli.transports.stand_in import stand_in
from tests.support.dispatching import agent

HARD = [
    "Compare the two contracts, explain why the liability differs, and analyse the trade-offs.",
    "请对比这两份合同的区别，并分析违约责任",
    "my order is late and " * 25,
]


def pool(**dear):
    return [
        agent(name, capabilities=["help.ask"], cost_rank=rank, **(dear if rank == 3 else {}))
        for rank, name in enumerate(["cheap", "middle", "dear"], 1)
    ]


@pytest.mark.parametrize(
    ("text", "expected"),
    [("hi", "cheap"), ("why is it late?", "cheap"), ("快递为什么还没到", "cheap")]
    + [(text, "dear") for text in HARD],
)
async def test_a_pool_is_cheap_unless_the_request_is_hard(desk, text, expected):
    shop = desk(*pool(), call_agent=stand_in)
    await shop.ask(text, capability="help.ask")
    assert shop.answered == expected


async def test_a_pool_passes_over_members_that_are_down_or_forbidden(desk):
    async def cheap_is_down(target, request, on_text):
        if target.agent.name == "cheap":
            raise CallFailed("refused", maybe_sent=False, passing=True)
        return Reply("ok")

    shop = desk(*pool(access_policy={"allowed_callers": ["staff"]}), call_agent=cheap_is_down)
    for text in ("hi", HARD[0]):
        await shop.ask(text)
        assert shop.answered == "middle"


@pytest.mark.parametrize("via", [Via.AGENT, Via.SESSION, Via.RULE])
async def test_a_member_that_was_named_answers(desk, via):
    rules = {"routing": {"rules": [{"keywords": ["hello"], "agent": "middle"}]}}
    shop = desk(*pool(), settings=rules, call_agent=stand_in)
    await shop.ask(to="middle", decision=Decision("middle", None, 1, via))
    assert shop.answered == "middle"


async def test_a_canary_gets_its_share_and_raising_it_moves_sessions_one_way(desk):
    async def versions(weight):
        endpoints = [
            {"url": "http://127.0.0.1/old", "weight": 100 - weight, "version": "1"},
            {"url": "http://127.0.0.1/new", "weight": weight, "version": "2"},
        ]
        shop, on_canary = (
            desk(agent(transport={"endpoints": endpoints}), call_agent=stand_in),
            set(),
        )
        for session in range(1000):
            await shop.ask(session_id=str(session))
            if shop.recorded("agent_call")[0]["version"] == "2":
                on_canary.add(session)
        return on_canary

    none, tenth, again, half = [await versions(weight) for weight in (0, 10, 10, 50)]
    assert (len(none), len(tenth), len(half)) == (
        0,
        pytest.approx(100, abs=30),
        pytest.approx(500, abs=50),
    )
    assert tenth == again < half


@pytest.mark.parametrize(
    ("strategy", "via", "expected"),
    [
        ("weighted", Via.SEMANTIC, "middle"),
        ("weighted", Via.SESSION, "cheap"),
        ("rule_first", Via.SEMANTIC, "cheap"),
    ],
)
async def test_the_weighted_strategy_spreads_new_sessions_by_load(
    desk, outbound, strategy, via, expected
):
    members = [member | {"max_concurrency": 2} for member in pool()]
    shop = desk(*members, settings={"routing": {"strategy": strategy}}, call_agent=stand_in)
    decision = Decision("cheap", "help.ask", 0.9, via)
    await shop.ask(decision=decision)
    assert shop.answered == "cheap"
    async with outbound.limiter.slot('agent "cheap"', 2, 0):
        await shop.ask(decision=decision)
    assert shop.answered == expected


@pytest.mark.parametrize(
    ("reason", "expected"), [(reasons.ANSWER, "cheap"), (reasons.FOLLOW_UP, "dear")]
)
async def test_a_hard_follow_up_moves_up_unless_it_answers_a_question(desk, reason, expected):
    shop = desk(*pool(), call_agent=stand_in)
    await shop.ask(HARD[0], decision=Decision("cheap", "help.ask", 1, Via.SESSION, reason=reason))
    assert shop.answered == expected


async def is_reused(desk, first, second, reply=None, **fields):
    async def answer(target, request, on_text):
        await asyncio.sleep(0)
        return reply or Reply("ok")

    shop = desk(agent(**fields), call_agent=answer)
    await shop.ask(**first)
    shop.clock.advance(second.pop("wait", 0))
    await shop.ask(**second)
    assert bool(shop.recorded("agent_call")) != shop.recorded("agent_reply")[0]["cached"]
    return not shop.recorded("agent_call")


ALICE, OWN, SHARED = {"user_id": "alice"}, {"ttl": 60}, {"scope": "shared"}


@pytest.mark.parametrize(
    ("cache", "change", "expected"),
    [
        (None, {}, False),
        (OWN, {}, True),
        (OWN, {"wait": 61}, False),
        (OWN, {"user_id": "bob"}, False),
        (SHARED, {"user_id": "bob"}, True),
        (SHARED, {"tenant": "other"}, False),
        (SHARED, {"caller": "other"}, False),
        (SHARED, {"text": "other"}, False),
        (SHARED, {"profile": {"name": "Bob"}}, False),
        (SHARED, {"metadata": {"tier": "vip"}}, False),
        (SHARED, {"history": [{"role": "user", "content": "hi"}]}, False),
    ],
)
async def test_a_reply_is_reused_only_for_the_same_opening(desk, cache, change, expected):
    assert await is_reused(desk, ALICE, ALICE | change, cache=cache) is expected


async def test_strangers_and_users_of_tools_share_no_reply(desk):
    assert not await is_reused(desk, {}, {}, cache=OWN)
    assert not await is_reused(desk, ALICE, {"user_id": "bob"}, cache=SHARED, tools=["lookup"])


@pytest.mark.parametrize(
    "part", [{"actions": (ActionRequest("t"),)}, {"handoff": Handoff("a.b")}, {"facts": {"a": 1}}]
)
async def test_a_reply_that_does_something_is_not_reused(desk, part):
    assert not await is_reused(desk, ALICE, dict(ALICE), Reply("ok", **part), cache=OWN)
