import asyncio

import pytest

from reach_cli.store.records.runs import Runs
from reach_cli.store.retention import expire, forget
from tests.support.flows import SECRET, Gate, MovableClock, outcome, rested, start
from tests.support.servers import eventually

REFUND = {
    "steps": [
        {"id": "order", "tool": "look", "arguments": {"id": "{{ input.id || 'A1' }}"}},
        {"id": "history", "tool": "past"},
        {"id": "ok", "approval": "Pay {{ order.amount }}?", "needs": "order", "when": "order.open"},
        {
            "id": "paid",
            "tool": "pay",
            "needs": ["ok", "history"],
            "arguments": {"id": "{{ order.amount }}"},
        },
    ],
    "reply": [{"when": "paid", "text": "Paid {{ order.amount }}."}, "Nothing to pay."],
}
POINTS_AT_FLOW = {"capabilities": [{"id": "finance.refund", "workflow": "flow"}]}


@pytest.fixture(autouse=True)
def open_order(outside):
    outside.answers["look"] = {"amount": 199, "open": True}


async def decide(client, run, step, verdict="approve"):
    answer = await client.post(f"/v1/actions/{run['steps'][step]['ref']}/{verdict}")
    assert answer.status_code == 200, answer.text
    return await rested(client, run["id"])


async def test_a_run_waits_for_approval_then_writes_once(shop, serve, outside, state):
    async with serve(shop(REFUND, state=state)) as client:
        run = await rested(client, await start(client, {"id": "B2"}))
        assert (run["statuses"]["ok"], outside.heard("pay")) == ("awaiting_approval", [])
        asked = (await client.get(f"/v1/actions/{run['steps']['ok']['ref']}")).json()
        assert asked["arguments"] == {"question": "Pay 199?"}
        run = await decide(client, run, "ok")
        turn = await outcome(client, run["turn_id"])
        events = (await client.get(f"/v1/traces/{run['trace_id']}")).json()["events"]
    assert (run["status"], run["answer"], turn["answer"]) == ("completed", *["Paid 199."] * 2)
    assert [call["body"] for call in outside.heard("look")] == [{"id": "B2"}]
    assert [call["body"] for call in outside.heard("pay")] == [{"id": 199}]
    [paid] = [e for e in events if e.get("step") == "paid" and e["status"] == "completed"]
    assert (paid["read"], paid["wrote"]) == ({"order": 1}, {"paid": 1})


async def test_independent_steps_run_at_once(shop, serve, outside, agents):
    gates = [Gate({"reply_text": "hi"}) for _ in range(3)]
    outside.answers["look"], outside.answers["past"], agents.answers["orders"] = gates
    steps = [
        {"id": "a", "tool": "look"},
        {"id": "b", "tool": "past"},
        {"id": "c", "agent": "orders"},
    ]
    async with serve(shop(steps)) as client:
        run_id = await start(client)
        await eventually(lambda: all(gate.reached for gate in gates))
        for gate in gates:
            gate.opened.set()
        assert (await rested(client, run_id))["answer"] == "hi"


async def test_nothing_follows_a_skipped_or_rejected_approval(shop, serve, outside):
    async with serve(shop(REFUND)) as client:
        rejected = await decide(client, await rested(client, await start(client)), "ok", "reject")
        outside.answers["look"] = {"amount": 5, "open": False}
        skipped = await rested(client, await start(client))
        assert "not approved" in (await outcome(client, rejected["turn_id"]))["answer"]
    assert (rejected["status"], rejected["statuses"]["paid"]) == ("rejected", "not_started")
    assert (skipped["answer"], skipped["statuses"]["paid"]) == ("Nothing to pay.", "skipped")
    assert outside.heard("pay") == []


async def test_a_retry_reruns_only_the_failed_step_and_what_follows(shop, serve, outside):
    outside.answers["past"] = 500
    async with serve(shop(REFUND)) as client:
        run = await decide(client, await rested(client, await start(client)), "ok")
        assert (run["status"], run["statuses"]["history"]) == ("failed", "failed")
        assert (await outcome(client, run["turn_id"]))["status"] == "failed"
        outside.answers["past"] = {}
        await client.post(f"/v1/runs/{run['id']}/retry")
        run = await rested(client, run["id"])
        turn = await outcome(client, run["turn_id"])
        assert (await client.post(f"/v1/runs/{run['id']}/retry")).status_code == 409
    assert (run["status"], turn["answer"], turn["error"]) == ("completed", "Paid 199.", None)
    assert [len(outside.heard(name)) for name in ("look", "past", "pay")] == [1, 2, 1]


async def test_running_a_write_again_needs_approval_and_reads_the_new_version(shop, serve, outside):
    steps = [
        {"id": "a", "tool": "look"},
        {"id": "b", "tool": "pay", "needs": "a", "when": "a.open"},
    ]
    async with serve(shop(steps)) as client:
        run = await rested(client, await start(client))
        await client.post(f"/v1/runs/{run['id']}/retry", json={"step": "a"})
        run = await rested(client, run["id"])
    assert (run["statuses"]["b"], run["steps"]["b"]["read"]) == ("awaiting_approval", {"a": 2})
    assert len(outside.heard("pay")) == 1


@pytest.mark.parametrize("way", ["tool", "agent", "planner"])
@pytest.mark.parametrize(("hours", "again"), [(25, 1), (0, 2)], ids=["later", "other arguments"])
async def test_a_retry_repeats_no_write_unasked(shop, serve, agents, outside, way, hours, again):
    def ask_to_pay(number):
        pay = {"tool": "pay", "arguments": {"id": number}}
        outside.answers["look"] = {"id": number}
        agents.answers["finance"] = {"reply_text": "Paid.", "actions": [pay]}
        agents.answers["planner"] = {"plan": {"steps": [{"id": "p", **pay}]}}

    step = {
        "tool": {"tool": "pay", "arguments": {"id": "{{ a.id }}"}},
        "agent": {"agent": "finance", "task": "pay"},
        "planner": {"planner": "planner", "task": "pay"},
    }[way]
    steps, clock = [{"id": "a", "tool": "look"}, {"id": "b", "needs": "a", **step}], MovableClock()
    root = shop(steps, finance={"tools": ["pay"]}, planner={"tools": ["pay"]})
    async with serve(root, clock=clock) as client:
        ask_to_pay(1)
        run = await rested(client, await start(client))
        ask_to_pay(again)
        clock.lead = hours * 3600
        await client.post(f"/v1/runs/{run['id']}/retry", json={"step": "a"})
        await rested(client, run["id"])
        second, first = (await client.get("/v1/actions")).json()["actions"]
    assert (second["status"], second["repeat_of"]) == ("awaiting_approval", first["id"])
    assert len(outside.heard("pay")) == 1


async def test_a_run_goes_on_once_an_unknown_action_is_settled(shop, serve, outside):
    outside.answers["pay"] = 502
    steps = [
        {"id": "a", "tool": "pay", "optional": True},
        {"id": "b", "tool": "look", "needs": "a"},
    ]
    async with serve(shop(steps)) as client:
        run = await rested(client, await start(client))
        assert run["statuses"] == {"a": "awaiting_settlement", "b": "not_started"}
        await client.post(f"/v1/actions/{run['steps']['a']['ref']}/settle", json={"done": True})
        assert (await rested(client, run["id"]))["status"] == "completed"
    assert len(outside.heard("pay")) == 1


@pytest.mark.parametrize("ending", ["expired", "cancelled"])
async def test_a_run_that_is_stopped_withdraws_its_action(shop, serve, outside, ending):
    clock, flow = MovableClock(), {"steps": [{"id": "a", "tool": "pay"}], "timeout": "1h"}
    async with serve(shop(flow, pay={"approval": "required"}), clock=clock) as client:
        run = await rested(client, await start(client))
        if ending == "expired":
            clock.lead = 3601
        else:
            await client.post(f"/v1/runs/{run['id']}/cancel")
        assert (await rested(client, run["id"]))["status"] == ending
        late = await client.post(f"/v1/actions/{run['steps']['a']['ref']}/approve")
    assert (late.status_code, outside.calls) == (409, [])


async def test_a_missing_amount_does_not_get_past_the_approver(shop, serve, outside):
    outside.answers["look"] = {"total": 9000}
    steps = [
        {"id": "order", "tool": "look"},
        {"id": "ok", "needs": "order", "when": "order.amount > `500`", "approval": "Pay?"},
        {"id": "paid", "needs": "ok", "after_skipped": True, "tool": "pay"},
    ]
    async with serve(shop(steps)) as client:
        run = await rested(client, await start(client))
    assert (run["statuses"]["ok"], outside.heard("pay")) == ("failed", [])


async def test_a_cancelled_run_sends_no_write_that_was_only_waiting(shop, serve, outside):
    steps = [{"id": "a", "tool": "pay", "arguments": {"id": "{{ input.id }}"}}]
    async with serve(shop(steps, pay={"rate_limit": "1/min"})) as client:
        await rested(client, await start(client, {"id": 1}))
        run_id, records = await start(client, {"id": 2}), client.gateway.services.actions.records

        async def held_back():
            return [each for each in await records.newest(1, status="pending") if each.error]

        [action] = await eventually(held_back)
        await client.post(f"/v1/runs/{run_id}/cancel")
        run = (await client.get(f"/v1/runs/{run_id}?wait=10")).json()
        assert (run["status"], (await records.get(action.id)).status) == ("cancelled", "rejected")
    assert len(outside.heard("pay")) == 1


async def test_a_step_that_had_not_begun_when_its_run_was_cancelled_calls_nothing(
    shop, serve, outside, monkeypatch
):
    root = shop([{"id": "a", "tool": "pay"}])
    async with serve(root) as client:
        jobs, store = client.gateway.services.jobs, client.gateway.services.store
        submit = jobs.submit
        monkeypatch.setattr(jobs, "submit", lambda kind, row: kind == "run" and submit(kind, row))
        run_id = await start(client)
        await eventually(Runs(store).tool_steps_to_run)
        await client.post(f"/v1/runs/{run_id}/cancel")
    async with serve(root) as client:
        assert (await rested(client, run_id))["status"] == "cancelled"
    assert outside.calls == []


@pytest.mark.parametrize(
    ("edit", "status", "paid"),
    [
        ({}, "completed", 1),
        ({"allowed_callers": "app:x"}, "failed", 0),
        ({"approval": "required"}, "awaiting_approval", 0),
    ],
)
async def test_a_run_keeps_its_tools_but_not_their_permissions(
    shop, serve, outside, edit, status, paid
):
    async with serve(shop(REFUND)) as client:
        run = await rested(client, await start(client))
    async with serve(shop(REFUND, pay={"http": {"url": f"{outside.url}/new"}, **edit})) as client:
        run = await decide(client, run, "ok")
    assert (run["statuses"]["paid"], len(outside.heard("pay"))) == (status, paid)
    assert outside.heard("new") == []


@pytest.mark.parametrize("reply_wait", [0, 10])
async def test_a_flagged_reply_is_reviewed_though_it_comes_through_a_run(
    shop, serve, agents, reply_wait
):
    agents.answers["orders"] = {"reply_text": "I promise.", "needs_review": True}
    flow = {"steps": [{"id": "a", "agent": "orders"}], "reply_wait": reply_wait}
    async with serve(shop(flow, finance=POINTS_AT_FLOW)) as client:
        turn_id = (await client.chat("refund")).json()["turn_id"]
        await client.gateway.services.jobs.idle()
        assert "promise" not in (await client.get(f"/v1/turns/{turn_id}")).text
        [case] = (await client.get("/v1/inbox")).json()["cases"]
        await client.post(f"/v1/inbox/{case['id']}/approve")
        assert (await outcome(client, turn_id))["answer"] == "I promise."


async def test_a_capability_answers_at_once_when_its_run_is_quick(shop, serve, outside, agents):
    outside.answers["look"] = {"open": False}
    async with serve(shop(REFUND, finance=POINTS_AT_FLOW)) as client:
        answer = await client.chat("refund please")
    assert (answer.status_code, answer.json()["answer"]) == (200, "Nothing to pay.")
    assert (answer.json()["matched_agent"], agents.calls) == ("finance", [])


async def test_an_approval_does_not_hold_the_session(shop, serve, outside, agents):
    agents.answers["orders"] = lambda body: (
        {"handoff": {"capability": "finance.refund"}}
        if "退" in body["message"]
        else {"reply_text": "hi"}
    )
    callbacks = {"callbacks": {"secret": SECRET, "allowed_hosts": "127.0.0.1:*"}}
    async with serve(shop(REFUND, finance=POINTS_AT_FLOW, background=callbacks)) as client:
        waiting = await client.chat("订单退了", session_id="s", callback_url=f"{outside.url}/hook")
        assert (waiting.status_code, "等待审批" in waiting.json()["answer"]) == (202, True)
        assert (await client.chat("order", session_id="s")).json()["answer"] == "hi"
        await decide(client, await rested(client, waiting.json()["run_id"]), "ok")
        [callback] = await eventually(lambda: outside.heard("hook"))
    assert callback["body"]["payload"]["answer"] == "Paid 199."


async def test_a_step_may_ask_the_agent_whose_capability_started_the_run(shop, serve):
    steps = [{"id": "a", "capability": "finance.refund", "task": "about: {{ input.message }}"}]
    async with serve(shop(steps, finance=POINTS_AT_FLOW)) as client:
        answer = await client.chat("refund {{ input }}")
    assert answer.json()["answer"] == "finance: about: refund {{ input }}"


async def test_nested_runs_get_by_with_one_place_for_turns(shop, project, serve):
    project({"workflows/inner.yaml": {"name": "inner", "steps": [{"id": "a", "agent": "planner"}]}})
    root = shop(
        [{"id": "a", "capability": "order.track"}],
        orders={"capabilities": [{"id": "order.track", "workflow": "inner"}]},
        finance=POINTS_AT_FLOW,
        background={"concurrency": 1},
    )
    async with serve(root) as client:
        turn_id = (await client.chat("refund", background=True)).json()["turn_id"]
        turn = (await client.get(f"/v1/turns/{turn_id}?wait=5")).json()
    assert turn["answer"] == "planner: refund"


async def test_a_step_fails_when_its_agents_action_is_rejected(shop, serve, agents):
    agents.answers["orders"] = {"reply_text": "Paid.", "actions": [{"tool": "pay"}]}
    steps = [{"id": "a", "agent": "orders"}, {"id": "b", "tool": "look", "needs": "a"}]
    root = shop(steps, orders={"tools": ["pay"]}, pay={"approval": "required"})
    async with serve(root) as client:
        run = await rested(client, await start(client))
        assert run["statuses"]["a"] == "awaiting_others"
        await client.post(f"/v1/actions/{run['action_ids'][0]}/reject")
        await outcome(client, run["turn_id"])
        assert (await rested(client, run["id"]))["statuses"] == {
            "a": "rejected",
            "b": "not_started",
        }


async def test_steps_have_no_more_rights_than_the_caller(shop, serve, agents, outside):
    flow = {"steps": [{"id": "a", "agent": "orders"}, {"id": "b", "tool": "pay"}]}
    keys = [{"key": "reads", "caller": "app:a", "read_only": True}, {"key": "b", "caller": "app:b"}]
    policy = {"access_policy": {"allowed_callers": ["user_proxy"]}}
    async with serve(shop(flow | {"allowed_callers": "app:a"}, policy, keys=keys)) as client:
        client.headers["authorization"] = "Bearer reads"
        run = await rested(client, await start(client))
        client.headers["authorization"] = "Bearer b"
        assert (await client.post("/v1/workflows/flow/runs")).status_code == 403
        assert (await client.get(f"/v1/runs/{run['id']}")).status_code == 404
    assert run["statuses"] == {"a": "failed", "b": "failed"}
    assert agents.calls == outside.calls == []


async def test_an_idempotency_key_starts_one_run(shop, serve):
    async with serve(shop(REFUND)) as client:

        def post(given):
            headers = {"idempotency-key": "k"}
            return client.post("/v1/workflows/flow/runs", json={"input": given}, headers=headers)

        answers = await asyncio.gather(*(post({"id": "A"}) for _ in range(3)))
        assert (await post({"id": "B"})).status_code == 422
        listed = (await client.get("/v1/runs")).json()["runs"]
    assert {answer.json()["id"] for answer in answers} == {listed[0]["id"]}
    assert len(listed) == 1


async def test_readers_and_writers_decide_what_an_agent_sees_and_sets(shop, serve, agents):
    agents.answers["orders"] = {"reply_text": "one", "facts": {"card": "4111", "colour": "red"}}
    agents.answers["planner"] = {"reply_text": "two", "facts": {"card": "forged"}}
    flow = {
        "steps": [
            {"id": "a", "agent": "orders"},
            {"id": "b", "agent": "planner", "needs": "a"},
            {"id": "c", "agent": "finance", "needs": "b"},
        ],
        "blackboard": {"card": {"writers": "a", "readers": "c"}},
    }
    async with serve(shop(flow)) as client:
        await rested(client, await start(client, {"n": 1}, user_id="ann"))
        await rested(client, await start(client, {"n": 2}, user_id="ann"))
    first, second, third, next_run = (call["facts"] for call in agents.calls[:4])
    assert (first, next_run) == ({"input": {"n": 1}}, {"input": {"n": 2}})
    assert second == first | {"a": "one", "colour": "red"}
    assert third == second | {"b": "two", "card": "4111"}


async def test_a_fact_fades_unless_it_is_stated_again(shop, serve, agents):
    agents.answers["orders"] = {"reply_text": "ok", "facts": {"once": 1, "twice": 2}}
    agents.answers["planner"] = {"reply_text": "ok", "facts": {"twice": 2}}
    steps = [
        {"id": "a", "agent": "orders"},
        {"id": "b", "agent": "planner", "needs": "a"},
        {"id": "wait", "approval": "Go on?", "needs": "b"},
        {"id": "c", "agent": "finance", "needs": "wait"},
    ]
    clock = MovableClock()
    async with serve(shop(steps), clock=clock) as client:
        run = await rested(client, await start(client))
        clock.lead = 3.5 * 1800
        await decide(client, run, "wait")
    assert {"once", "twice"} & agents.calls[-1]["facts"].keys() == {"twice"}


async def test_the_blackboard_lasts_one_and_a_half_timeouts(shop, serve, outside, state):
    outside.answers["past"], clock = 500, MovableClock()
    flow = {"steps": [{"id": "a", "tool": "past"}], "timeout": "1h"}
    async with serve(shop(flow, state=state), clock=clock) as client:
        run_id, store = await start(client), client.gateway.services.store
        await rested(client, run_id)
        left = []
        for clock.lead in (5300, 5500, 8 * 86400):
            await expire(store, clock.now(), 7 * 86400)
            runs = Runs(store)
            left.append((bool(await runs.blackboard(run_id)), bool(await runs.get(run_id))))
            if clock.lead == 5500:
                assert "expired" in (await client.post(f"/v1/runs/{run_id}/retry")).text
    assert left == [(True, True), (False, True), (False, False)]


async def test_forget_erases_a_run_and_nothing_of_it_goes_on(shop, serve, outside, state):
    async with serve(shop(REFUND, state=state)) as client:
        store = client.gateway.services.store
        run = await rested(client, await start(client, {"id": "ann's"}, user_id="ann"))
        kept = await rested(client, await start(client, user_id="bob"))
        await forget(store, "ann")
        late = await client.post(f"/v1/actions/{run['steps']['ok']['ref']}/approve")
        await client.gateway.services.jobs.idle()
        for table in ("runs", "blackboards", "run_waits"):
            assert {row[0] for row in await store.read(f"SELECT run_id FROM {table}")} == {
                kept["id"]
            }
    assert (late.status_code, outside.heard("pay")) == (409, [])
