import json

import pytest

from tests.support.flows import rested, start
from tests.support.projects import REPO

PLANNED = [{"id": "work", "planner": "planner", "task": "Sort out {{ input.id }}"}]
GOOD = {
    "steps": [
        {"id": "found", "tool": "look", "arguments": {"id": "{{ input.id }}"}},
        {"id": "tell", "task": "refund {{ found.amount }}", "needs": ["found"]},
    ]
}


def plans(*offered):
    left = list(offered)
    return lambda body: left.pop(0) if left[1:] else left[0]


@pytest.fixture
def planned(shop, outside):
    outside.answers["look"] = {"amount": 199}
    closed = {"access_policy": {"allowed_callers": ["user_proxy"]}}
    return shop(PLANNED, planner={"tools": ["look"]}, orders=closed)


@pytest.mark.parametrize(
    "reply", [{"plan": GOOD}, {"reply_text": f"Here it is:\n```json\n{json.dumps(GOOD)}\n```"}]
)
async def test_a_plan_is_routed_and_run(planned, serve, agents, outside, reply):
    agents.answers["planner"] = reply
    async with serve(planned) as client:
        run = await rested(client, await start(client, {"id": "A1"}))
    assert (run["status"], run["answer"]) == ("completed", "finance: refund 199")
    assert outside.calls[0]["body"] == {"id": "A1"}
    told = agents.calls[0]["facts"]["planning"]
    assert (list(told["agents"]), list(told["tools"])) == (["finance"], ["look"])


@pytest.mark.parametrize(
    ("step", "reason"),
    [
        ({"task": "water the plants"}, "no agent fits the task with a confidence of 0.75"),
        ({"task": "refund", "needs": ["b"]}, "need each other: b -> b"),
        ({"task": "refund", "needs": ["c"]}, 'there is no step "c"'),
        ({"task": "refund {{ a.amount }}"}, "needs no step that writes it"),
        ({"tool": "pay"}, 'may not use tool "pay"'),
        ({"task": "find the order"}, 'may not use agent "orders"'),
        ({"planner": "planner"}, "cannot have `planner` steps"),
        ({"task": "refund {{ input.[@, @] }}"}, "only pick and compare"),
        ({"tool": "look", "task": "refund"}, "a step does one thing"),
        ({"tool": "look", "arguments": [1]}, "steps.1.arguments"),
    ],
)
async def test_a_bad_plan_goes_back_with_the_reason(planned, serve, agents, outside, step, reason):
    bad = {"steps": [{"id": "a", "tool": "look"}, {"id": "b", **step}]}
    agents.answers["planner"] = plans({"plan": bad}, {"plan": GOOD})
    async with serve(planned) as client:
        run = await rested(client, await start(client, {"id": "A1"}))
    assert reason in agents.calls[1]["message"]
    assert (run["status"], len(outside.calls)) == ("completed", 1)


async def test_a_planner_gets_three_chances(planned, serve, agents):
    agents.answers["planner"] = {"reply_text": "I would rather not."}
    async with serve(planned) as client:
        run = await rested(client, await start(client, {"id": "A1"}))
    assert (run["status"], len(agents.calls)) == ("failed", 3)
    assert "no usable plan" in run["error"]


async def test_a_retry_keeps_the_plan_and_what_it_has_done(planned, serve, agents, outside):
    agents.answers |= {"planner": {"plan": GOOD}, "finance": {"wrong": "shape"}}
    async with serve(planned) as client:
        run = await rested(client, await start(client, {"id": "A1"}))
        assert run["status"] == "failed"
        del agents.answers["finance"]
        await client.post(f"/v1/runs/{run['id']}/retry")
        assert (await rested(client, run["id"]))["status"] == "completed"
    assert [call["agent"] for call in agents.calls] == ["planner", "finance", "finance"]
    assert len(outside.calls) == 1


async def test_cancelling_reaches_a_plans_approval(planned, serve, agents):
    agents.answers["planner"] = {"plan": {"steps": [{"id": "a", "approval": "Sure?"}]}}
    async with serve(planned) as client:
        run = await rested(client, await start(client, {"id": "A1"}))
        assert run["statuses"] == {"work": "awaiting_others"}
        await client.post(f"/v1/runs/{run['id']}/cancel")
        assert (await rested(client, run["id"]))["status"] == "cancelled"
        assert (await client.get(f"/v1/actions/{run['action_ids'][0]}")).json()[
            "status"
        ] == "rejected"


@pytest.mark.parametrize(("threshold", "status"), [(0.0, "completed"), (1.0, "failed")])
async def test_a_task_needs_more_confidence_than_a_message(
    project, serve, agents, threshold, status
):
    files = {
        f"agents/{name}": (REPO / "sample_registry/agents" / name).read_text(encoding="utf-8")
        for name in ("order.yaml", "billing.yaml")
    }
    files["reach.yaml"] = {
        "registry": {"base_url": agents.url},
        "routing": {"semantic": {"embedding_model": "none", "threshold": 0.3}},
    }
    steps = [{"id": "a", "task": "where is my parcel, which courier has it"}]
    files["workflows/flow.yaml"] = {"name": "flow", "steps": steps, "threshold": threshold}
    async with serve(project(files)) as client:
        assert (await rested(client, await start(client)))["status"] == status
