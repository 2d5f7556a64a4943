"""`reach serve` killed with work in flight, and started again on changed files."""

import asyncio
from contextlib import asynccontextmanager

from tests.support.flows import KEY, Gate, by_step, outcome, start
from tests.support.servers import Served, eventually, start_server

FLOW = {
    "steps": [
        {"id": "read", "tool": "look"},
        {"id": "ok", "approval": "Go?"},
        {"id": "paid", "tool": "pay", "needs": ["read", "ok"], "arguments": {"id": "old"}},
    ],
    "reply": "As it was declared.",
}
ASKS_AGENT = {"name": "asks", "steps": [{"id": "a", "agent": "orders", "task": "step"}]}


@asynccontextmanager
async def until_killed(root):
    process = await asyncio.to_thread(start_server, root)
    try:
        headers = {"authorization": f"Bearer {KEY}"}
        async with Served(base_url=process.url, headers=headers, timeout=30) as client:
            client.process = process
            yield client
    finally:
        process.kill()


async def run_when(client, run_id, check):
    async def look():
        run = by_step((await client.get(f"/v1/runs/{run_id}")).json())
        return check(run) and run

    return await eventually(look, 40)


async def test_work_in_flight_survives_a_kill_and_an_upgrade(shop, project, agents, outside):
    once, repeatable, read = Gate({"reply_text": "ok"}), Gate({"reply_text": "again"}), Gate({})
    agents.answers |= {"orders": once, "finance": repeatable}
    outside.answers["look"] = read
    idempotent = agents.declare("finance", "finance.refund", transport={"idempotent": True})
    settings = {"finance": idempotent, "background": {"time_budget": "50ms"}}
    project({"workflows/asks.yaml": ASKS_AGENT})

    async with until_killed(shop(FLOW, **settings)) as client:

        async def send(text, **fields):
            return (await client.chat(text, **fields)).json()["turn_id"]

        turns = [
            await send("order sent", background=True, session_id="s"),
            await send("order queued", background=True, session_id="s"),
            await send("order detached"),
            await send("refund sent", background=True),
        ]
        flow, asks = await start(client), await start(client, name="asks")
        await eventually(lambda: (once.reached, repeatable.reached, read.reached) == (3, 1, 1))
        waiting = await run_when(client, flow, lambda run: run["steps"]["ok"]["ref"])
    for gate in (once, repeatable, read):
        gate.opened.set()

    async with until_killed(shop([{"id": "other", "tool": "past"}], **settings)) as client:
        ended = [(await outcome(client, turn_id))["status"] for turn_id in turns]
        await client.post(f"/v1/actions/{waiting['steps']['ok']['ref']}/approve")
        done = await run_when(client, flow, lambda run: run["finished_at"])
        doubted = await run_when(client, asks, lambda run: run["finished_at"])
        assert (await client.post(f"/v1/runs/{asks}/retry")).status_code == 409
        assert "Traceback" not in client.process.log

    assert ended == ["unknown", "completed", "unknown", "completed"]
    heard = sorted(call["message"] for call in agents.calls if call["agent"] == "orders")
    assert heard == ["order detached", "order queued", "order sent", "step"]
    assert (done["answer"], doubted["status"]) == ("As it was declared.", "unknown")
    assert [call["body"] for call in outside.heard("pay")] == [{"id": "old"}]
