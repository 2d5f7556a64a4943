import json

import pytest

from reach_cli.offline.logs import Log
from tests.support.projects import REPO
from tests.support.ruled_shop import shop_files

SCENARIO = """
    user_id: alice
    session_id: s1
    turns:
      - say: "parcel [bold]\\e]0;title\\a"
        agents: {orders: [{error: down}, {handoff: {capability: finance.refund, reason: lost}}]}
      - {say: 你好, wait: 2h}
      - say: "=invoice, \\"now\\""
        session_id: s2
        caller: staff
        agents: {billing: {error: timeout}}
"""


@pytest.fixture
def played(reach, project, monkeypatch):
    monkeypatch.chdir(
        project(shop_files(orders={"version": "1.2"}) | {"scenarios/a.yaml": SCENARIO})
    )
    return reach("simulate", "--format=json").json["turns"]


def test_simulations_can_be_read_while_postgres_is_away(reach, played, tmp_path):
    with open("reach.yaml", "a") as settings:
        settings.write(f"state: {{url: 'postgresql:///reach?host={tmp_path}'}}\n")
    shown = reach("trace", played[0]["trace_id"], "--format=json")
    assert shown.json["trace_id"] == played[0]["trace_id"]
    assert "Reading only simulations" in shown.err


def test_the_tree_shows_scores_attempts_and_handoffs_as_plain_text(reach, played):
    shown = reach("trace", played[0]["trace_id"][:8]).out
    assert shown == reach("trace", played[0]["turn_id"]).out
    for words in [
        "parcel [bold]\\x1b]0;title",
        "orders (order.track), 1.00 via rule",
        "registry ",
        "orders 1.2, attempt 1: error",
        "connection refused",
        "attempt 2: ok",
        "orders -> finance (finance.refund): lost",
    ]:
        assert words in shown
    assert "\x1b" not in shown
    last = reach("trace", "--last").out
    assert "it may have arrived" in last and "raise `timeout_ms`" in last


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("", [2, 1, 0]),
        ("--limit 2", [2, 1]),
        ("--session s1", [1, 0]),
        ("--agent finance", [0]),
        ("--status refused", [1]),
        ("--caller staff", [2]),
        ("--user bob", []),
        ("--max-confidence 0.5", [1]),
        ("--min-confidence 0.5 --text PARCEL", [0]),
        ("--since 1h", [2, 1, 0]),
        ("--until 1h", []),
        ("--since 2020-01-31", [2, 1, 0]),
    ],
)
def test_the_list_filters(reach, played, options, expected):
    listed = reach("trace", "list", *options.split(), "--format=json").json["turns"]
    assert [turn["turn_id"] for turn in listed] == [played[at]["turn_id"] for at in expected]


def test_what_cannot_be_shown_says_why(reach, played, tmp_path):
    for arguments, words in [
        (["zzz"], 'no trace starts with "zzz"'),
        (["%"], "no trace starts"),
        (["t_"], "several traces"),
        ([], "name one trace"),
        (["list", "--status", "ok"], "use one of: "),
        (["list", "--since", "yesterday"], "such as 2h"),
        (["--last", "--agent", "nobody"], "no stored turn fits"),
        (["--last", "--db", tmp_path / "none.db"], "there is no store"),
        (["--last", "--save-case", "a.jsonl"], "go together"),
        (["--last", "--save-case", "a.jsonl", "--expect", "biling"], 'did you mean "billing"'),
        (["--last", "--save-case", "a.xlsx", "--expect", "billing"], ".jsonl"),
    ]:
        ran = reach("trace", *arguments)
        assert (ran.code, ran.out) == (2, "") and words in ran.err


@pytest.mark.parametrize("name", ["cases.jsonl", "cases.csv"])
def test_a_saved_case_replays_with_its_conversation(reach, played, tmp_path, name):
    log = tmp_path / name
    for turn, label in [(1, "none"), (2, "billing"), (2, "billing")]:
        assert (
            reach("trace", played[turn]["trace_id"], "--save-case", log, "--expect", label).code
            == 0
        )
    rows = list(Log([log]))
    assert [row.query for row in rows] == [turn["query"] for turn in played]
    assert [row.expected_agent for row in rows] == [None, "none", "billing"]
    assert rows[0].session_id == rows[1].session_id != "" and rows[2].caller == "staff"
    assert reach("replay", log, "--format=json").json["precision"] == 1


def test_a_case_joins_a_log_in_that_logs_own_form(reach, played, tmp_path):
    sheet, lines = tmp_path / "log.csv", tmp_path / "log.jsonl"
    before = "标签,备注,用户问题,调用方\r\norders,重要的问题,我的快递到哪里了,".encode("gb18030")
    sheet.write_bytes(before)
    lines.write_text('{"query": "no line end"}')
    for log in (sheet, lines):
        reach("trace", "--last", "--save-case", log, "--expect", "finance")
    assert sheet.read_bytes() == before + b'\r\nfinance,,"\'=invoice, ""now""",staff\r\n'
    assert len([json.loads(line) for line in lines.read_text().splitlines()]) == 2
    ran = reach("trace", played[1]["trace_id"], "--save-case", sheet, "--expect", "none")
    assert ran.code == 2 and "session_id" in ran.err


def test_stats_count_attempts(reach, played):
    stats = reach("stats", "--by=version", "--format=json").json
    assert stats["statuses"] == {"completed": 1, "refused": 1, "failed": 1}
    figures = [
        tuple(each[name] for name in ("agent", "version", "calls", "success_rate", "timeouts"))
        for each in stats["agents"]
    ]
    assert figures == [
        ("billing", None, 1, 0, 1),
        ("finance", None, 1, 1, 0),
        ("orders", "1.2", 2, 0.5, 0),
    ]
    assert "50%" in reach("stats").out
    assert reach("stats", "--until=1h").out == "No turns.\n"


def test_a_workflow_says_each_thing_once(reach, tmp_path):
    sample, store = REPO / "sample_registry", ("--db", tmp_path / "played.db")
    scenario = sample / "scenarios/refund_flow.yaml"
    played = reach("simulate", scenario, "-c", sample, "--model", "none", *store)
    assert "2 passed, 0 failed\n" in played.out
    shown = reach("trace", "--last", *store).out
    assert 'via rule "refund of a named order"' in shown
    assert "refund_flow: completed" in shown and "run_ended" not in shown
    assert reach("trace", "list", *store).out.count("(hop) ") == 2
