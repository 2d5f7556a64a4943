import asyncio

import pytest


async def test_asking_twice_gives_the_open_action_and_both_turns_their_reply(open_shop, backend):
    shop = await open_shop()
    first, second = await shop.ask(session_id="a"), await shop.ask(session_id="b")
    assert first["action_ids"] == second["action_ids"]
    assert await shop.start(user_id="u2") not in first["action_ids"]
    assert await shop.start(tenant="t2") not in first["action_ids"]
    await shop.decide(first["action_ids"][0])
    for turn in (first, second):
        assert (await shop.next_answer(turn))["answer"] == "Your money is back."
    assert len(backend.requests) == 1


async def test_the_same_arguments_written_differently_are_the_same(open_shop, agents):
    shop, ids = await open_shop(), set()
    for arguments in ({"order_id": "A1", "amount": 20}, {"amount": 20.0, "order_id": "A1"}):
        wanted = [{"tool": "refund", "arguments": arguments}]
        agents.answers["orders"] = {"reply_text": "Done.", "actions": wanted}
        ids.add(await shop.start())
    assert len(ids) == 1


async def test_repeating_a_success_needs_approval_for_a_day(open_shop, backend):
    shop = await open_shop({"approval": "none"})
    first = await shop.start()
    shop.clock.advance(23 * 3600)
    again = await shop.ask()
    action = await shop.action(again["action_ids"][0])
    assert (action["status"], action["repeat_of"]) == ("awaiting_approval", first)
    assert "seems to repeat" in again["answer"]
    await shop.decide(action["id"], "reject")
    shop.clock.advance(3601)
    assert (await shop.ask())["answer"] == "Your money is back."
    assert len(backend.requests) == 2


async def test_a_storm_of_one_request_on_two_servers_has_one_effect(open_shop, backend, state):
    shops = [await open_shop({"approval": "none"}, state=state) for _ in "12"]

    async def ask(n):
        await asyncio.sleep(n / 500)
        return await shops[n % 2].start()

    ids = await asyncio.gather(*map(ask, range(40)))
    statuses = sorted([(await shops[0].action(each))["status"] for each in set(ids)])
    assert statuses in (["success"], ["awaiting_approval", "success"])
    assert len(backend.requests) == 1


async def test_a_tool_may_say_which_arguments_tell_requests_apart(open_shop, agents):
    shop, ids = await open_shop({"identified_by": "order_id"}), []
    for order, amount in [("A1", 1), ("A1", 2), ("B2", 1)]:
        wanted = [{"tool": "refund", "arguments": {"order_id": order, "amount": amount}}]
        agents.answers["orders"] = {"reply_text": "Done.", "actions": wanted}
        ids.append(await shop.start())
    assert ids[0] == ids[1] != ids[2]


TEXT = {"type": "string"}
WORDED = {
    "approval": "none",
    "parameters": {
        "type": "object",
        "properties": {"order_id": TEXT, "reason": TEXT, "to": {"enum": ["card", "wallet"]}},
    },
}


def asking_for(*wanted):
    return {"reply_text": "Done.", "actions": [{"tool": "refund", "arguments": a} for a in wanted]}


@pytest.mark.parametrize(
    ("first", "second", "tool", "is_repeat"),
    [
        ({"order_id": "A1", "reason": "broken"}, {"reason": "It came in 2 pieces."}, {}, True),
        ({"order_id": "A1", "reason": "坏了"}, {"reason": "收到时已损坏1个"}, {}, True),
        ({"order_id": "A1"}, {"reason": "it broke"}, {}, True),
        ({"order_id": "A1", "reason": "it broke"}, {"order_id": "A2"}, {}, False),
        ({"order_id": "abc", "reason": "it broke"}, {"order_id": "xyz"}, {}, False),
        ({"order_id": "A1", "to": "card"}, {"to": "wallet"}, {}, False),
        ({"reason": "it broke", "to": "card"}, {"reason": "it is late"}, {}, False),
        (
            {"order_id": "A1", "reason": "it broke"},
            {"reason": "it is late"},
            {"identified_by": ["order_id", "reason"]},
            False,
        ),
    ],
)
async def test_a_reworded_request_is_not_done_again_unasked(
    open_shop, agents, backend, first, second, tool, is_repeat
):
    shop, ids = await open_shop(WORDED | tool), []
    for arguments in (first, first | second):
        agents.answers["orders"] = asking_for(arguments)
        ids.append(await shop.start())
    assert (await shop.action(ids[1]))["repeat_of"] == (ids[0] if is_repeat else None)
    assert len(backend.requests) == (1 if is_repeat else 2)


async def test_rewording_a_write_that_is_unknown_does_not_send_it(
    open_shop, agents, backend, state
):
    backend.on("refund", 500)
    shop = await open_shop(WORDED, state=state)
    for reason in ("it broke", "it is broken"):
        agents.answers["orders"] = asking_for({"order_id": "A1", "reason": reason})
        action = await shop.action(await shop.start())
    assert (action["status"], len(backend.requests)) == ("awaiting_approval", 1)
