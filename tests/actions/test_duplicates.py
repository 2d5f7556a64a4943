import asyncio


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
    assert "in the last 24 hours" in again["answer"]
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
