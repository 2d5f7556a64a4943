import asyncio
import json
from pathlib import Path

from tests.support.servers import eventually


async def test_forget_cancels_reports_and_strips(open_shop, backend, command, state):
    backend.on("refund", {"name": "Private Name"}, 500)
    shop = await open_shop(state=state)
    done, unknown, unsent = [await shop.start(f"refund private-{n}") for n in range(3)]
    others = await shop.start(user_id="u2")
    for action_id in (done, unknown):
        await shop.decide(action_id, note="private note")
        await shop.ended(action_id)

    forgot = await command("forget", "--user", "u1", "-c", shop.root, "--format", "json")
    assert (forgot.code, list(forgot.json["to_settle"].values())) == (1, [[unknown]])
    assert (await shop.action(unknown))["arguments"]["order_id"] == "private-1"
    assert (await shop.decide(unsent)).status_code == 409
    await shop.decide(unknown, "settle", done=True)

    actions = [await shop.action(each) for each in (done, unknown, unsent)]
    assert [action["status"] for action in actions] == ["success", "success", "rejected"]
    store = shop.client.gateway.services.store
    rows = [
        row for t in ("actions", "held_replies") for row in await store.read(f"SELECT * FROM {t}")
    ]
    left = json.dumps([list(row) for row in rows]).lower()
    assert "private" not in left
    assert '"u1' not in left
    assert (await shop.action(others))["status"] == "awaiting_approval"


async def test_a_write_in_flight_is_not_retried_for_a_forgotten_user(open_shop, backend, command):
    answer = asyncio.Event()

    async def busy(_request):
        await answer.wait()
        return 429

    backend.on("refund", busy)
    shop = await open_shop({"approval": "none"}, actions={"reply_wait": 0})
    action_id = await shop.start()
    await eventually(lambda: backend.requests)
    assert action_id in (await command("forget", "--user", "u1", "-c", shop.root)).out
    answer.set()
    action = await shop.ended(action_id)
    assert (action["status"], action["arguments"], len(backend.requests)) == ("rejected", {}, 1)


async def test_a_turn_forgotten_while_it_runs_starts_no_action(open_shop, backend, agents, command):
    shop, reply = await open_shop({"approval": "none"}), agents.answers["orders"]

    async def forget_then_answer(body):
        await command("forget", "--user", "u1", "-c", shop.root)
        return reply(body)

    agents.answers["orders"] = forget_then_answer
    await shop.ask()
    listed = await command("actions", "list", "-c", shop.root, "--format", "json")
    assert (listed.json, backend.requests) == ({"actions": []}, [])


async def test_no_file_keeps_what_a_forgotten_turn_tried_to_record(open_shop, agents, command):
    shop, reply, forgotten = await open_shop(), agents.answers["orders"], asyncio.Event()

    async def forget_then_answer(body):
        await command("forget", "--user", "u1", "-c", shop.root)
        forgotten.set()
        return reply(body)

    agents.answers["orders"] = forget_then_answer
    asking = asyncio.create_task(shop.ask("refund " + "private" * 2000))
    while not asking.done():  # What is refused then shares a commit with what is not.
        await forgotten.wait()
        await shop.client.gateway.services.lease.renew()
    files = filter(Path.is_file, (shop.root / ".reach").iterdir())
    assert [file.name for file in files if b"private" in file.read_bytes()] == []


async def test_deleting_spares_open_actions_and_recent_successes(open_shop, backend, command):
    backend.on("refund", {}, 400, 500)
    shop = await open_shop({"approval": "none"})
    success, failed, unknown = [await shop.start(f"refund {n}") for n in range(3)]
    refused = await command("actions", "delete", success, "-c", shop.root)
    assert (refused.code, "still needed" in refused.err) == (2, True)
    deleted = await command("actions", "delete", "--older-than", "0s", "-c", shop.root)
    assert deleted.out == "Deleted 1 action.\n"
    listed = await command("actions", "list", "-c", shop.root, "--format", "json")
    assert [action["id"] for action in listed.json["actions"]] == [unknown, success]
    assert failed in (await command("actions", "show", failed, "-c", shop.root)).err
