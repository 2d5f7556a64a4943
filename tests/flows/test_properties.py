import random
from contextlib import nullcontext

import pytest
from hypothesis import given
from hypothesis import strategies as st

from reach_cli.core.errors import Invalid
from reach_cli.core.expression import evaluate, holds
from reach_cli.core.template import fill, fill_text, roots_of
from tests.support.flows import rested, start


@given(st.text() | st.sampled_from(["{{ secret }}", "\\1", "}}"]))
def test_what_is_filled_in_stays_text(text):
    data = {"input": text, "secret": "leaked"}
    assert fill_text("<{{ input }}>", data) == f"<{text}>"
    assert fill({"a": ["{{ input }}"], "b": "{{ no || `null` }}"}, data) == {"a": [text]}


@pytest.mark.parametrize(
    ("template", "why"), [({"amount": "{{ amuont }}"}, "no value"), (["{{ @ }}"] * 9, "more than")]
)
def test_a_template_with_a_hole_or_without_end_is_refused(template, why):
    with pytest.raises(Invalid, match=why):
        fill(template, {"amount": "9" * 2**20})


@pytest.mark.parametrize(
    ("condition", "verdict"),
    [
        ("no > `5`", None),
        ("!(no > `5`)", None),
        ("six && (no || six < `5` || `5` <= no)", None),
        ("no && no > `5`", False),
        ("six > `5` || no > `5`", True),
        ("no == `5`", False),
        ("`0` && `0` < six", True),
        ("items[?n > `5`]", True),
    ],
)
def test_what_is_missing_is_neither_large_nor_small(condition, verdict):
    data = {"six": 6, "items": [{}, {"n": 6}]}
    with pytest.raises(Invalid, match="missing") if verdict is None else nullcontext():
        assert holds(condition, data) is verdict


@pytest.mark.parametrize(
    ("expression", "roots"),
    [
        ("a.b || c[0].a", "ac"),
        ("a[?b == `1`].c | [0]", "a"),
        ("length(c[].a) > `0` && !(b.c)", "bc"),
        ("{x: a, y: sort_by(c, &a)[0:1]}", "ac"),
        ("c.*.b", "c"),
    ],
)
def test_an_expression_depends_on_its_roots_alone(expression, roots):
    data = {"a": [{"b": 1, "c": 2}], "b": {"c": 0}, "c": [{"a": 1}]}
    assert roots_of(expression) == set(roots)
    assert evaluate(expression, {root: data[root] for root in roots}) == evaluate(expression, data)


@pytest.mark.parametrize("seed", range(3))
async def test_each_step_of_a_random_graph_succeeds_once_after_its_needs(
    shop, serve, outside, agents, state, seed
):
    """Two gateways race for the run, and a third of the steps fail at first."""
    chance, names, done = random.Random(seed), [f"s{n}" for n in range(12)], []
    needs = {
        name: chance.sample(names[:at], min(at, chance.randrange(3)))
        for at, name in enumerate(names)
    }
    failing = set(chance.sample(names, 4))

    def answer(body):
        name = body.get("id") or body["message"]
        if name in failing:
            failing.remove(name)
            return 400 if "id" in body else {"wrong": "shape"}
        done.append(name)
        return {"reply_text": "ok"}

    outside.answers["look"] = outside.answers["pay"] = agents.answers["orders"] = answer
    steps = [
        {"id": name, "needs": needs[name]}
        | chance.choice(
            [
                {"agent": "orders", "task": name},
                *({"tool": tool, "arguments": {"id": name}} for tool in ("look", "pay")),
            ]
        )
        for name in chance.sample(names, len(names))
    ]
    root = shop(steps, state=state)
    async with serve(root) as one, serve(root) as other:
        run_id = await start(one)
        for _ in range(5):
            other.gateway.services.jobs.submit("run", run_id)
            await other.gateway.services.jobs.idle()
            await one.get(f"/v1/runs/{run_id}?wait=20")
            if (await rested(one, run_id))["status"] != "completed":
                assert (await other.post(f"/v1/runs/{run_id}/retry")).is_success
    reads = {step["id"] for step in steps if step.get("tool") == "look"}
    assert all(done.count(name) == 1 or (name in reads and name in done) for name in names)
    assert all(done.index(need) < done.index(name) for name in names for need in needs[name])
