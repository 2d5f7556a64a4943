import asyncio
import random
from dataclasses import replace

import orjson
import pytest
from aiohttp import web
from hypothesis import given
from hypothesis import strategies as st

from reach_cli.config.agent import Agent
from reach_cli.config.settings import Sessions
from reach_cli.core import bounds
from reach_cli.core.errors import TooLarge
from reach_cli.core.reply import AgentRequest
from reach_cli.core.text import estimate_tokens
from reach_cli.gateway.budget import fit_to_budget
from reach_cli.gateway.memory import Memory
from reach_cli.offline.simulate.clock import SimulatedClock
from reach_cli.store.records.sessions import StoredSession
from tests.support.loopback import listening
from tests.support.servers import eventually, served

DAY = 86400


def said(call):
    return [each["content"] for each in call["history"] if each["role"] == "user"]


async def test_six_turns_are_kept_whole_and_older_ones_summarised(shop, agents):
    async with served(shop()) as server:
        for number in range(9):
            await server.chat(f"order {number}", session_id="s")
    last = agents.calls[-1]
    assert said(last) == [f"order {number}" for number in range(2, 8)]
    assert last["summary"].splitlines() == [
        "user: order 0 assistant: orders: order 0",
        "user: order 1 assistant: orders: order 1",
    ]


async def test_each_tier_of_memory_has_its_lifetime(shop, agents):
    clock = SimulatedClock()
    agents.answers["orders"] = {
        "reply_text": "ok",
        "facts": {"order_id": "A1"},
        "unfilled_slots": ["reason"],
        "profile": {"tier": "gold"},
    }
    async with served(shop(), clock=clock) as server:
        await server.chat("order A1", session_id="s", user_id="u")
        for wait in (29 * 60, 31 * 60, 8 * DAY):
            clock.advance(wait)
            await server.chat("refund", session_id="s", user_id="u")
    _, soon, later, much_later = agents.calls
    assert (said(soon), soon["unfilled_slots"]) == (["order A1"], ["reason"])
    assert (later["history"], later["facts"]) == ([], {"order_id": "A1"})
    assert "order A1" in later["summary"]
    assert later["profile"] == {"tier": "gold"}
    assert (much_later["summary"], much_later["facts"], much_later["profile"]) == ("", {}, {})


@pytest.mark.parametrize("field", ["tenant", "caller", "source", "user_id"])
async def test_sessions_and_profiles_are_kept_apart(shop, agents, field):
    agents.answers["orders"] = {"reply_text": "ok", "profile": {"name": "Ann"}}
    mine = {"session_id": "s", "user_id": "u", "tenant": "t", "caller": "app:a", "source": "web"}
    async with served(shop()) as server:
        await server.chat("order", **mine)
        await server.chat("refund", **mine | {field: "app:other"})
        await server.chat("refund", **mine | {"session_id": "next"})
    _, stranger, same_user = agents.calls
    assert (stranger["history"], stranger["profile"]) == ([], {})
    assert (same_user["history"], same_user["profile"]) == ([], {"name": "Ann"})


async def test_nothing_is_shared_without_ids(shop, agents):
    agents.answers["orders"] = {"reply_text": "ok", "profile": {"name": "Ann"}}
    async with served(shop()) as server:
        first, second = [(await server.chat("order")).json() for _ in range(2)]
    assert first["session_id"] != second["session_id"]
    assert (agents.calls[1]["history"], agents.calls[1]["profile"]) == ([], {})


async def test_a_sessions_turns_run_one_at_a_time_across_two_servers(shop, agents):
    delays, active = random.Random(1), set()

    async def answer(body):
        assert body["session_id"] not in active
        active.add(body["session_id"])
        await asyncio.sleep(delays.random() / 100)
        active.remove(body["session_id"])
        return {"reply_text": "ok", "facts": {"count": body["facts"].get("count", 0) + 1}}

    agents.answers["orders"], root = answer, shop()
    async with served(root) as one, served(root) as two:
        answers = await asyncio.gather(
            *((one, one, two)[n % 3].chat("order", session_id=f"s{n % 2}") for n in range(24))
        )
        turns = [await one.gateway.turns.get(each.json()["turn_id"]) for each in answers]
    seen = {call["turn_id"]: call["facts"].get("count", 0) for call in agents.calls}
    assert [seen[turn.turn_id] + 1 for turn in turns] == [turn.seq for turn in turns]


async def test_a_failed_turn_leaves_the_history_as_it_was(shop, agents):
    agents.answers["finance"] = lambda _: web.Response(status=500)
    async with served(shop()) as server:
        for text in ("order 1", "refund", "order 2"):
            await server.chat(text, session_id="s")
    assert said(agents.calls[-1]) == ["order 1"]


async def test_a_model_writes_the_summary_off_the_replys_path(shop, agents):
    may_answer = asyncio.Event()

    async def summarise(request):
        await may_answer.wait()
        return web.json_response({"choices": [{"message": {"content": "Asked about order 0."}}]})

    app = web.Application()
    app.router.add_post("/chat/completions", summarise)
    async with listening(app) as url:
        sessions = {"recent_turns": 1, "summary_model": {"model": "m", "api_base": url}}
        async with served(shop(sessions=sessions)) as server:
            for number in range(2):
                assert (await server.chat(f"order {number}", session_id="s")).status_code == 200
            may_answer.set()
            read = server.gateway.services.store.read
            await eventually(lambda: read("SELECT 1 FROM sessions WHERE summary IS NOT NULL"))
            await server.chat("order 2", session_id="s")
    assert agents.calls[-1]["summary"] == "Asked about order 0."


texts = st.text("ab 订单", max_size=400)


@given(texts, st.lists(texts, max_size=12), texts, st.dictionaries(texts, texts, max_size=5))
def test_what_is_sent_fits_the_budget_and_the_message_is_never_cut(message, past, summary, facts):
    agent = Agent.model_validate({"name": "a", "capabilities": ["a.b"], "context_tokens": 300})
    history = [{"role": "user", "content": text} for text in past]
    request = AgentRequest(
        message, "s", None, "c", None, "t", "t", 0, None, history, summary, facts
    )
    try:
        fit_to_budget(request, agent)
    except TooLarge:
        assert estimate_tokens(message) > 240
        return
    sent = orjson.dumps([request.message, request.history, request.summary, request.facts])
    assert estimate_tokens(sent.decode()) <= 255
    assert request.message == message


SEMANTIC = {"routing": {"semantic": {"embedding_model": "none"}}}


@pytest.fixture
def learned_shop(project, agents):
    def declare(name, capability, *examples):
        return agents.declare(name, {"id": capability, "examples": list(examples)})

    def write(settings=SEMANTIC):
        tracking = ["where is my parcel", "track my parcel", "my parcel is late", "parcel status"]
        refunds = ["I want a refund", "refund my money", "give my money back", "refund status"]
        return project(
            {
                "reach.yaml": settings,
                "agents/orders.yaml": declare("orders", "order.track", *tracking),
                "agents/finance.yaml": declare("finance", "finance.refund", *refunds),
            }
        )

    return write


async def test_follow_ups_stay_and_a_new_topic_moves(learned_shop, agents):
    agents.answers["orders"] = lambda body: {
        "reply_text": "?",
        "need_followup": not body["history"],
    }
    async with served(learned_shop()) as server:
        for text in ("where is my parcel", "the second one", "I want a refund", "好的"):
            await server.chat(text, session_id="s")
    assert [call["agent"] for call in agents.calls] == ["orders", "orders", "finance", "finance"]


async def test_a_picked_suggestion_gets_the_question_that_was_refused(learned_shop, agents):
    strict = {"routing": {"semantic": {"embedding_model": "none", "threshold": 1}}}
    async with served(learned_shop(strict)) as server:
        refusal = (await server.chat("parcel refund", session_id="s")).json()
        picked = (await server.chat("2", session_id="s")).json()
    assert refusal["status"] == "refused"
    assert "\n2. " in refusal["answer"]
    assert picked["matched_agent"] == refusal["suggestions"][1]["agent"]
    assert agents.calls[0]["message"] == "parcel refund"


async def test_a_client_that_keeps_the_history_also_stays_with_its_agent(learned_shop):
    roles, contents = ("user", "assistant", "user"), ("I want a refund", "Sure?", "yes please")
    messages = [{"role": r, "content": c} for r, c in zip(roles, contents, strict=True)]
    async with served(learned_shop()) as server:
        body = {"model": "reach", "messages": messages}
        answer = (await server.post("/v1/chat/completions", json=body)).json()
    assert answer["reach"]["matched_agent"] == "finance"


def test_a_summary_that_has_lapsed_does_not_come_back():
    settings, old = Sessions(), Memory(extracts=[(1, "user: old")], folded=1)
    stored = StoredSession(old.dumps(), '[1, "the old summary"]')
    assert Memory.recalled(stored, 1, settings).summary == "the old summary"
    later = settings.keep_summary + 1
    memory = Memory.recalled(stored, later, settings)
    memory.add("new", "")
    memory.fold(keep=0)
    stored.memory = replace(memory, updated_at=later).dumps()
    assert Memory.recalled(stored, later, settings).summary == "user: new"


async def test_the_oldest_facts_give_way_to_newer_ones(shop, agents):
    half = "x" * (bounds.REMEMBERED_BYTES // 2)
    agents.answers["orders"] = lambda body: {"reply_text": "ok", "facts": {body["message"]: half}}
    async with served(shop(finance={"context_tokens": 10_000_000})) as server:
        for text in ("order 1", "order 2", "refund"):
            await server.chat(text, session_id="s")
    assert list(agents.calls[-1]["facts"]) == ["order 2"]
