import asyncio
import io
import sqlite3
from xml.etree import ElementTree

import pytest

from tests.support.projects import REPO
from tests.support.ruled_shop import shop_files


@pytest.fixture
def simulate(reach, project):
    def play(scenario, *options, files=None):
        root = project((files or shop_files()) | {"scenarios/play.yaml": scenario})
        return reach("simulate", "-c", root, *options)

    return play


def test_a_scripted_handoff_passes_and_leaves_a_trace(simulate, reach, tmp_path):
    ran = simulate(
        """
        name: refund by handoff
        turns:
          - say: 快递不要了
            wait: 5s
            agents: {orders: {handoff: {capability: finance.refund}}, finance: {reply_text: 已受理}}
            expect: {agent: finance, status: completed}
        """,
        "--format=json",
    )
    assert (ran.code, ran.json["passed"], ran.json["failed"]) == (0, 1, 0)
    [turn] = ran.json["turns"]
    assert (turn["query"], turn["agent"], turn["answer"]) == ("快递不要了", "finance", "已受理")
    trace = reach("trace", turn["trace_id"], "-c", tmp_path / "project", "--format=json").json
    steps = "ingress memory route agent_call agent_reply handoff agent_call agent_reply"
    assert [event["event"] for event in trace["events"]] == steps.split()
    assert not (tmp_path / "project/.reach/state.db").exists()


@pytest.mark.parametrize(
    ("expect", "shown"),
    [
        ("agent: billing", 'agent: expected "billing", got "orders"'),
        ("agent: none", 'agent: expected "none", got "orders"'),
        ("capability: billing.invoice", 'got "order.track"'),
        ("via: alias", 'via: expected "alias", got "rule"'),
        ("status: refused", 'got "completed"'),
        ("path: [orders, finance]", 'got ["orders"]'),
        ("answer: later", 'answer: expected "later", got "soon"'),
        ("answer_contains: [so, late]", 'expected "late"'),
        ("answer_lacks: oo", "answer_lacks"),
        ("need_followup: true", "expected true, got false"),
        ("suggestions: billing", "got []"),
        ("error: timed_out", "got null"),
        ("calls: {orders: 0}", "calls.orders: expected 0, got 1"),
        ("received: {facts: {id: 7}}", "received.facts.id: expected 7, got null"),
    ],
)
def test_every_expectation_can_fail_and_says_where(simulate, expect, shown):
    ran = simulate(f"turns:\n- say: parcel\n  agents: {{orders: soon}}\n  expect:\n    {expect}\n")
    assert ran.code == 1
    assert shown in ran.out and "play.yaml:5:" in ran.out and "reach trace " in ran.out


def test_faults_and_time_are_scripted(simulate):
    files = shop_files(
        orders={"backup": "finance", "access_policy": {"rate_limit": "4/min"}},
        billing={"on_failure": "Please try later."},
    )
    ran = simulate(
        """
        turns:
          - {say: parcel, agents: {orders: {delay: 4s}}, expect: {status: completed}}
          - {say: parcel, agents: {orders: {delay: 6s}}, expect: {error: call_timed_out}}
          - {say: parcel, agents: {orders: [{error: 429}, ok]}, expect: {calls: {orders: 2}}}
          - {say: parcel, agents: {orders: {error: down}}, expect: {agent: finance}}
          - {say: parcel, expect: {error: rate_limited}}
          - {say: parcel, wait: 1m, expect: orders}
          - {say: parcel, agents: {orders: {error: cut}}, expect: {calls: {finance: 0}}}
          - {say: parcel, agents: {orders: {error: bad_reply}}, expect: {error: reply_text}}
          - {say: invoice, agents: {billing: {error: 500}}, expect: {answer: Please try later.}}
          - {say: invoice, wait: 31m, expect: {received: {history: []}}}
        """,
        files=files,
    )
    assert ran.code == 0, ran.out + ran.err


def test_a_failure_that_nobody_scripted_is_no_pass(simulate):
    ran = simulate("turns: [{say: parcel, agents: {orders: {handoff: no.such}}, expect: orders}]")
    assert ran.code == 1 and "which no agent has" in ran.out


def test_each_scenario_and_each_run_starts_clean(simulate):
    one = """
        user_id: alice
        session_id: same
        turns:
          - say: parcel
            agents: {orders: {profile: {vip: true}}}
            expect: {received: {profile: {}, history: []}}
          - {say: parcel, session_id: next, expect: {received: {profile: {vip: true}}}}
    """
    for _ in range(2):
        assert simulate(f"{one}    ---{one}", "--format=json").json["passed"] == 2


@pytest.mark.parametrize(
    ("scenario", "words"),
    [
        ("turns: [{say: hi, agents: {ordrs: hi}}]", 'did you mean "orders"'),
        ("turns: [{say: hi, expect: {calls: {biling: 0}}}]", 'did you mean "billing"'),
        ("turns: [{say: hi, expects: orders}]", 'did you mean "expect"'),
        ("turns: [{say: hi, agents: {orders: {error: boom}}}]", "use timeout, down"),
        ("turns: [{say: hi, wait: soon}]", "not a duration"),
        ("turns: []", "turns"),
        ("turns: [{say: hi}", "play.yaml"),
        ("# nothing\n", "is empty"),
    ],
)
def test_a_faulty_file_is_named_before_anything_runs(simulate, tmp_path, scenario, words):
    ran = simulate(scenario)
    assert (ran.code, ran.out) == (2, "")
    assert words in ran.err and "play.yaml" in ran.err
    assert not (tmp_path / "project/.reach/simulate.db").exists()


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "gb18030"])
def test_a_scenario_as_windows_saves_it(reach, project, tmp_path, encoding):
    path = tmp_path / "退款.yml"
    path.write_bytes(
        "turns:\r\n  - say: 我的快递到哪里了\r\n  - say: no\r\n  - 007\r\n".encode(encoding)
    )
    ran = reach("simulate", path, "-c", project(shop_files()), "--format=json")
    assert [turn["query"] for turn in ran.json["turns"]] == ["我的快递到哪里了", "no", "007"]


def test_junit_holds_any_text(simulate, tmp_path):
    scenario = (
        'name: good\nturns: [parcel]\n---\nname: "<&\\e"\nturns: [{say: "]]>\\a", expect: orders}]'
    )
    assert simulate(scenario, "--junit", tmp_path / "out/junit.xml").code == 1
    root = ElementTree.parse(tmp_path / "out/junit.xml").getroot()
    assert (root.get("tests"), root.get("failures")) == ("2", "1")
    assert root.find(".//failure").get("message") == 'agent: expected "orders", got "none"'


def test_a_projects_folder_stands_for_its_scenarios(simulate, tmp_path):
    assert simulate("turns: [parcel]", tmp_path / "project", "--format=json").json["passed"] == 1


def test_no_input_is_overwritten(simulate, tmp_path):
    scenario = tmp_path / "project/scenarios/play.yaml"
    assert simulate("turns: [parcel]", "--junit", scenario).code == 2
    assert scenario.read_text() == "turns: [parcel]"


async def test_nothing_real_is_called_without_live(simulate, agents):
    model = {"model": "m", "api_base": f"{agents.url}/v1"}
    files = shop_files(agents, settings={"sessions": {"recent_turns": 1, "summary_model": model}})
    scenario = "turns: [parcel, parcel, {say: parcel, expect: {answer: 'orders: parcel'}}]"
    assert (await asyncio.to_thread(simulate, scenario, files=files)).code == 1
    assert agents.calls == []
    assert (await asyncio.to_thread(simulate, scenario, "--live", files=files)).code == 0
    assert len(agents.calls) == 3


def test_a_named_store_gains_finished_turns_and_nothing_else(simulate, tmp_path):
    for _ in range(2):
        assert simulate("user_id: a\nturns: [parcel]", "--db", tmp_path / "own.db").code == 0
    store = sqlite3.connect(tmp_path / "own.db")
    counts = [
        store.execute(f"SELECT count(*) FROM {t}").fetchone()[0] for t in ("turns", "sessions")
    ]
    store.close()
    assert counts == [2, 0]


def test_a_chat_in_the_terminal(reach, project, monkeypatch):
    lines = "parcel \x1b[2J\n\n/trace\n/wait soon\n/new\n/caller staff\nhello\n/quit\nparcel\n"
    monkeypatch.setattr("sys.stdin", io.StringIO(lines))
    root = project(shop_files())
    ran = reach("simulate", "-c", root, "--interactive")
    assert ran.code == 0 and "\x1b" not in ran.out and "not a duration" in ran.err
    assert "(orders, completed, via rule 1.00)" in ran.out and "agent_call" in ran.out
    last, first = reach("trace", "list", "-c", root, "--format=json").json["turns"]
    assert (last["caller"], last["status"]) == ("staff", "refused")
    assert last["session_id"] != first["session_id"]


def test_the_samples_scenarios_pass(reach, tmp_path):
    ran = reach(
        "simulate", "-c", REPO / "sample_registry", "--model=none", "--db", tmp_path / "s.db"
    )
    assert ran.code == 0, ran.out + ran.err


def test_a_platform_shows_what_the_user_sees_once(simulate, reach, tmp_path):
    scenario = (
        "turns: [{say: parcel, platform: [busy], agents: {orders: '**Soon**'}, expect: orders}]"
    )
    ran = simulate(scenario, "--channel=slack", "--format=json")
    [turn] = ran.json["turns"]
    assert (ran.code, len(turn["seen"]["messages"])) == (0, 1)
    assert "Soon" in turn["seen"]["messages"][0] and "made 1 turn" in turn["seen"]["notes"][0]
    trace = reach("trace", turn["trace_id"], "-c", tmp_path / "project", "--format=json").json
    assert [e["status"] for e in trace["events"] if e["event"] == "delivery"] == ["delivered"]
    assert 'did you mean "slack"' in simulate(scenario, "--channel=slak").err
