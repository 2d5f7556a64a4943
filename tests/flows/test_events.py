import asyncio

import pytest

from reach_cli.store.retention import forget
from tests.support.flows import SECRET, MovableClock, rested, signed, start
from tests.support.servers import eventually

SOURCE = {"secret": SECRET, "key": "data.order", "user_id": "data.user"}
TRIGGERED = {
    "trigger": {"source": "bank", "type": "paid", "when": "input.data.order"},
    "steps": [{"id": "a", "tool": "look", "arguments": {"id": "{{ input.data.order }}"}}],
}
AWAITED = {"source": "bank", "type": "paid", "key": "{{ input.order }}"}
WAITING = {
    "steps": [
        {"id": "ok", "approval": "Go?", "when": "input.ask"},
        {"id": "paid", "event": AWAITED, "timeout": "1h", "needs": "ok", "after_skipped": True},
    ],
    "reply": "Paid by {{ paid.data.user }}",
}


def paid(order, **more):
    return {"type": "paid", "data": {"order": order, "user": "ann"}, **more}


def post(client, data, webhook_id, **options):
    return client.post("/webhook/events/bank", **signed(data, webhook_id, **options))


async def test_a_redelivered_event_starts_one_run(shop, serve, outside, state):
    root = shop(TRIGGERED, events={"bank": SOURCE}, state=state)
    async with serve(root) as client:
        answers = await asyncio.gather(*(post(client, paid("A1"), "e1") for _ in range(3)))
        [[run_id]] = [each.json()["run_ids"] for each in answers if not each.json()["duplicate"]]
        for number, other in enumerate((paid(None), paid("B2", type="failed"))):
            assert (await post(client, other, f"x{number}")).json()["run_ids"] == []
        run = await rested(client, run_id)
    async with serve(root) as client:
        assert (await post(client, paid("A1"), "e1")).json()["duplicate"]
    assert (run["status"], run["user_id"], run["caller"]) == ("completed", "ann", "event:bank")
    assert [call["body"] for call in outside.calls] == [{"id": "A1"}]


async def test_a_bad_event_is_refused_and_starts_nothing(shop, serve):
    async with serve(shop(TRIGGERED, events={"bank": SOURCE})) as client:
        answers = [
            await post(client, paid("A1"), "e1", secret="whsec_" + "A" * 32),
            await client.post("/webhook/events/bank", json=paid("A1")),
            await client.post("/webhook/events/other", **signed(paid("A1"), "e1")),
            await post(client, ["paid"], "e2"),
            await post(client, paid("A\0"), "e3"),
        ]
        assert (await client.get("/v1/runs")).json()["runs"] == []
    assert [answer.status_code for answer in answers] == [401, 401, 404, 422, 422]


async def test_an_event_wakes_the_run_that_it_is_about(shop, serve, state):
    async with serve(shop(WAITING, events={"bank": SOURCE}, state=state)) as client:
        await post(client, paid(7), "before the run")
        first, second = await start(client, {"order": 7}), await start(client, {"order": 8})
        assert (await rested(client, first))["statuses"]["paid"] == "awaiting_event"
        await post(client, paid("7"), "e1")
        assert (await rested(client, first))["answer"] == "Paid by ann"
        assert (await rested(client, second))["status"] == "running"


@pytest.mark.parametrize(("forgotten", "status"), [(False, "completed"), (True, "running")])
async def test_an_event_that_outruns_its_step_counts(shop, serve, forgotten, status):
    async with serve(shop(WAITING, events={"bank": SOURCE})) as client:
        run = await rested(client, await start(client, {"order": 7, "ask": True}))
        await post(client, paid(7), "e1")
        if forgotten:
            await forget(client.gateway.services.store, "ann")
        await client.post(f"/v1/actions/{run['steps']['ok']['ref']}/approve")
        assert (await rested(client, run["id"]))["status"] == status


async def test_events_of_two_types_may_share_an_id(shop, serve):
    async with serve(shop(TRIGGERED, events={"bank": SOURCE | {"id": "id"}})) as client:
        events = [paid("A", id=1) | {"type": "payment.begun"}, paid("A", id=1), paid("A", id=1)]
        answers = [(await post(client, each, f"e{n}")).json() for n, each in enumerate(events)]
    assert [answer["duplicate"] for answer in answers] == [False, False, True]


async def test_a_wait_for_an_event_has_an_end(shop, serve):
    clock = MovableClock()
    async with serve(shop(WAITING, events={"bank": SOURCE}), clock=clock) as client:
        run = await rested(client, await start(client, {"order": 7}))
        clock.lead = 3601
        await post(client, paid(7), "too late")
        assert (await rested(client, run["id"]))["status"] == "expired"


async def test_polling_resumes_at_its_cursor_and_shares_ids_with_webhooks(shop, serve, outside):
    pages = {
        None: {
            "events": [paid("A", id=1), "no event", paid("B", id=2), paid("D")],
            "cursor": "a&b",
        },
        "a&b": {"events": [paid("B", id=2), paid("C", id=3), paid("D")], "cursor": 3},
    }
    outside.answers["feed"] = lambda query: pages.get(query.get("cursor"), 204)
    poll = {"url": f"{outside.url}/feed?wait=30", "interval": "50ms"}
    root = shop(TRIGGERED, events={"bank": SOURCE | {"id": "id", "poll": poll}})
    async with serve(root) as client:
        await eventually(lambda: len(outside.heard("look")) == 4 and len(outside.heard("feed")) > 2)
        assert (await post(client, paid("C", id=3), "any")).json()["duplicate"]
    assert sorted(call["body"]["id"] for call in outside.heard("look")) == ["A", "B", "C", "D"]
    outside.calls.clear()
    async with serve(root):
        await eventually(lambda: outside.calls)
    assert outside.calls[0]["body"] == {"wait": "30", "cursor": "3"}


@pytest.mark.parametrize(
    ("source", "statuses"),
    [
        ({}, ["failed", "failed", "completed"]),
        ({"tenant": "shop"}, ["completed", "running", "running"]),
        ({"tenant": "'b'"}, ["running", "completed", "running"]),
        ({"shared": True}, ["completed"] * 3),
    ],
)
async def test_an_event_wakes_no_run_of_another_tenant(shop, serve, source, statuses):
    async with serve(shop(WAITING, events={"bank": SOURCE | source})) as client:
        ids = [await start(client, {"order": 7}, tenant=name) for name in ("a", "b", None)]
        await post(client, paid(7, shop="a"), "e1")
        runs = [await rested(client, run_id) for run_id in ids]
    assert [run["status"] for run in runs] == statuses
    assert source or "events.bank.tenant" in runs[0]["steps"]["paid"]["error"]


async def test_events_of_two_tenants_may_share_an_id(shop, serve):
    source = SOURCE | {"id": "id", "tenant": "shop"}
    async with serve(shop(TRIGGERED, events={"bank": source})) as client:
        answers = [await post(client, paid("A", id=1, shop=name), "e") for name in "aba"]
    assert [answer.json()["duplicate"] for answer in answers] == [False, False, True]
