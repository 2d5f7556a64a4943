"""Workflow files as `validate`, `simulate` and the commands see them."""

import asyncio
import textwrap

import pytest

from tests.support.flows import SECRET, by_step
from tests.support.projects import REPO, write_files
from tests.support.servers import served

BAD = {
    "R601 4 these steps need each other: a -> b -> a": """
        - id: a
          needs: [b]
          tool: look
        - {id: b, tool: look, needs: a}
        """,
    'R602 4 two steps have the id "a"': "- {id: a, tool: look}\n- {id: a, tool: past}",
    'R602 3 would overwrite "input"': "- {id: input, tool: look}",
    'R603 3 there is no step "b"': "- {id: a, tool: look, needs: b}",
    'R603 3 there is no tool "lok"': "- {id: a, tool: lok}",
    'R603 3 there is no capability "a.b"': "- {id: a, capability: a.b}",
    "R603 3 there is no event source": "- {id: a, event: {source: s, type: t, key: k}}",
    "R604 4 needs no step that writes": "- {id: a, tool: look}\n- {id: b, tool: past, when: a.x}",
    'R604 3 nothing writes "paid"': "- {id: a, tool: look, when: input.state == paid}",
    'R604 4 nothing writes "b"': "- {id: a, tool: look}\nreply: '{{ b.text }}'",
    'R604 4 step "b" may not read "a"': """
        - {id: a, tool: look}
        - {id: b, task: "{{ a }}", needs: a}
        blackboard: {a: {readers: []}}
        """,
    'R604 3 step "a" may not write "a"': "- {id: a, tool: look}\nblackboard: {a: {writers: []}}",
    'R605 3 gives tool "pay" no "id"': "- {id: a, tool: pay}",
    "R104 3 does nothing": "- {id: a}",
    "R104 3 a step does one thing": "- {id: a, tool: look, agent: orders}",
    "R104 3 cannot be named in an expression": "- {id: my-step, tool: look}",
    "R104 3 is not valid JMESPath": "- {id: a, task: '{{ input.n > 5 }}'}",
    "R104 3 parentheses": "- {id: a, tool: look, when: '!input.paid'}",
    "R10 4 quote": "- id: a\n  task: {{ input.message }}",
}


@pytest.mark.parametrize("expected", BAD)
def test_validate_names_the_fault_and_its_line(shop, reach, expected):
    required = {"type": "object", "properties": {"id": {"type": "string"}}, "required": ["id"]}
    text = f"name: flow\nsteps:\n{textwrap.dedent(BAD[expected]).strip()}\n"
    root = write_files(shop(pay={"parameters": required}), {"workflows/flow.yaml": text})
    found = reach("validate", root, "--format", "json").json["diagnostics"]
    [own] = [each for each in found if each["path"].endswith("flow.yaml")]
    code, line, words = expected.split(" ", 2)
    assert (own["code"][: len(code)], own["line"]) == (code, int(line)), own
    assert words in f"{own['message']} {own['help']}"


def test_the_samples_refund_flow_plays(reach, tmp_path):
    sample = REPO / "sample_registry"
    db = ("--db", tmp_path / "simulate.db")
    scenario = sample / "scenarios/refund_flow.yaml"
    played = reach("simulate", "-c", sample, scenario, "--model", "none", *db, "--format", "json")
    assert (played.code, played.json["passed"]) == (0, 2), played.out
    trace = reach("trace", played.json["turns"][0]["trace_id"], *db).out
    assert "refund: completed, read" in trace
    assert "order@1" in trace


def test_a_scenario_scripts_approvals_and_events(shop, reach, outside):
    flow = {
        "steps": [
            {"id": "ok", "approval": "Go?"},
            {"id": "paid", "needs": "ok", "event": {"source": "bank", "type": "paid", "key": "A"}},
        ],
        "reply": "Paid {{ paid.amount }}.",
    }
    points = {"capabilities": [{"id": "finance.refund", "workflow": "flow"}]}
    root = shop(flow, finance=points, events={"bank": {"secret": "${UNSET}", "key": "order"}})
    event = {"source": "bank", "data": {"type": "paid", "order": "A", "amount": 5}}
    turns = [
        {
            "say": "refund",
            "approval": "approve",
            "events": [event],
            "expect": {"answer": "Paid 5."},
        },
        {"say": "refund", "approval": "expire", "expect": {"status": "expired"}},
    ]
    write_files(root, {"scenarios/a.yaml": {"turns": turns}})
    played = reach("simulate", "-c", root, root / "scenarios/a.yaml")
    assert played.code == 0, played.out


STEPS = [
    {"id": "a", "tool": "look", "arguments": {"id": "{{ input.id }}"}},
    {"id": "b", "tool": "past", "needs": "a"},
]


async def test_the_commands_need_no_server(shop, reach, outside):
    root, outside.answers["past"] = shop(STEPS), 500

    def workflow(*arguments):
        return asyncio.to_thread(reach, "workflow", *arguments, "-c", root)

    failed = await workflow("run", "flow", "id=订单 7", "--format", "json")
    run = by_step(failed.json)
    assert (failed.code, run["statuses"]) == (1, {"a": "completed", "b": "failed"})
    assert run["id"] in (await workflow("list", "--status", "failed")).out
    assert f"reach workflow retry {run['id']} -c " in (await workflow("show", run["id"][:-4])).out
    outside.answers["past"] = {"said": "\x1b[2J"}
    retried = await workflow("retry", run["id"])
    assert (retried.code, "\x1b" in retried.out, "b@1" in retried.out) == (0, False, True)
    assert [call["body"] for call in outside.heard("look")] == [{"id": "订单 7"}]


async def test_a_server_picks_up_a_run_that_a_command_stored(shop, reach, outside):
    root = shop(STEPS, events={"bank": {"secret": SECRET}})
    async with served(root, durable=False):
        ran = await asyncio.to_thread(reach, "workflow", "run", "flow", "id=1", "-c", root)
    assert (ran.code, len(outside.calls)) == (0, 2), ran.out + ran.err


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["run", "flwo"], 'did you mean "flow"?'),
        (["run", "flow", "--input", "{'id': 1}"], "--input is not JSON"),
        (["run", "flow", "--input", "[1]"], "not a JSON object"),
        (["run", "flow", "hello"], "is not KEY=TEXT"),
        (["run", "flow", "id=\udcff"], "UTF-8"),
        (["list", "--status", "done"], "use one of: running"),
        (["show", "r_1"], "there is no store"),
    ],
)
def test_bad_arguments_get_a_cure(shop, reach, arguments, words):
    ran = reach("workflow", *arguments, "-c", shop(STEPS))
    assert (ran.code, words in ran.err) == (2, True), ran.err
