import csv
from pathlib import Path

import pytest

from reach_cli.offline.replay import replayer
from reach_cli.routing.router import Router
from tests.support.shop import LABELLED, UNLABELLED, edit, read_lines, write_log

pytestmark = pytest.mark.usefixtures("shop")


@pytest.fixture
def replay(reach):
    def call(rows, *options):
        ran = reach("replay", write_log(Path("rows.jsonl"), rows), "--format", "json", *options)
        assert ran.code == 0, ran.err
        return ran.json

    return call


def labelled(*pairs, **more):
    return [{"query": query, "expected_agent": agent, **more} for query, agent in pairs]


def test_the_figures_follow_their_definitions(replay):
    rows = labelled(
        ("my lawyer will call", "billing"),
        ("查单！", "orders"),
        ("a lawyer lost my parcel", "orders"),
        ("is my lawyer tall", "none"),
        ("zzz qqq", "promos"),
        ("qqq zzz", "none"),
        ("ask the lawyer", None),
    )
    report = replay(rows)
    assert (report["rows"], report["labelled"], report["skipped"]) == (7, 6, 0)
    assert (report["precision"], report["recall"], report["coverage"]) == (2 / 4, 2 / 4, 4 / 6)
    billing = {"precision": 1 / 3, "recall": 1.0, "support": 1, "traffic": 4}
    assert report["agents"]["billing"] == billing
    assert report["stages"] == {"rule": 4, "alias": 1, "fallback": 2}
    assert report["out_of_scope"] == {"rows": 2, "refused": 1}
    assert report["mistakes"] == {"wrong agent": 1, "should be refused": 1, "wrongly refused": 1}
    assert report["recommended"] is None
    assert "too small" in report["notes"][0]


@pytest.mark.parametrize("threshold", ["0", "0.25", "0.9", "1"])
def test_a_point_of_the_sweep_is_what_that_threshold_gives(replay, threshold):
    (point,) = (p for p in replay(LABELLED)["sweep"] if p["threshold"] == float(threshold))
    replay(LABELLED, "--threshold", threshold, "--decisions", "out.jsonl")
    decisions = read_lines(Path("out.jsonl"))
    assert [line["query"] for line in decisions] == [row["query"] for row in LABELLED]
    routed = [line for line in decisions if line["matched_agent"]]
    assert point["routed"] == len(routed)
    assert point["right"] == sum(line["matched_agent"] == line["expected_agent"] for line in routed)


def test_a_default_agent_is_not_routed_and_a_pool_is_one(replay, shop):
    edit(
        shop / "reach.yaml",
        "routing:",
        "routing:\n  fallback: {action: default_agent, agent: orders}",
    )
    edit(shop / "agents/promos.yaml", "name: promos", "name: promos\ncost_rank: 1")
    (shop / "agents/vip.yaml").write_text("{name: vip, cost_rank: 2, capabilities: [promo.coupon]}")
    report = replay(labelled(("zzz qqq", "orders"), ("do you have a coupon", "vip")))
    assert (report["precision"], report["recall"]) == (1, 0.5)


def test_repeated_queries_are_scored_once(replay, monkeypatch):
    scored, score = [], Router.score
    monkeypatch.setattr(Router, "score", lambda r, texts: scored.extend(texts) or score(r, texts))
    monkeypatch.setattr(replayer, "_BATCH_ROWS", 7)
    talks = [row | {"session_id": str(number % 5)} for number, row in enumerate(LABELLED)]
    assert replay(LABELLED * 3 + talks)["rows"] == 4 * len(LABELLED)
    assert sorted(scored) == sorted(row["query"] for row in LABELLED)


def test_wrongly_stayed_and_wrongly_moved_are_told_apart(replay):
    stays = labelled(("查单", "orders"), ("ok", "orders"), ("ok then", "promos"), session_id="a")
    moves = labelled(("查单", "orders"), ("my lawyer has it", "orders"), session_id="b")
    report = replay([stays[0], moves[0], stays[1], moves[1], stays[2]])
    assert report["conversations"] == {"follow_ups": 3, "wrongly_stayed": 1, "wrongly_moved": 1}


def test_a_conversation_ends_after_the_gateways_idle_time(replay):
    times = ["2027-01-02 09:00", "2027-01-02 09:20", "2027-01-02 10:00"]
    rows = [
        {"query": q, "session_id": 1, "timestamp": t}
        for q, t in zip(["查单", "ok", "ok"], times, strict=True)
    ]
    assert replay(rows)["stages"] == {"alias": 1, "session": 1, "fallback": 1}


def test_the_recommendation_is_the_best_f1_or_the_lowest_that_meets_the_target(replay):
    report = replay(LABELLED)
    by_threshold = {point["threshold"]: point for point in report["sweep"]}
    chosen = report["recommended"]
    assert by_threshold[chosen["threshold"]]["f1"] == max(p["f1"] for p in report["sweep"])
    assert chosen["recall_interval"][0] < chosen["recall"] < chosen["recall_interval"][1]
    lowest = min(p["threshold"] for p in report["sweep"] if p["precision"] >= 0.85)
    assert replay(LABELLED, "--target-precision", "85%")["recommended"]["threshold"] == lowest


def test_repeats_do_not_make_a_small_log_large_enough(replay):
    report = replay(LABELLED[::8] * 20)
    assert (report["recommended"], report["notes"][0][-10:]) == (None, "it has 10.")


def test_a_target_out_of_reach_is_said_and_nothing_is_written(reach, shop):
    wrong = labelled(*((f"lawyer number {n}", "orders") for n in range(20)))
    before = (shop / "reach.yaml").read_text()
    log = write_log(shop / "wrong.jsonl", LABELLED + wrong)
    ran = reach("replay", log, "--target-precision", "0.99", "--write")
    assert (ran.code, (shop / "reach.yaml").read_text()) == (1, before)
    assert "out of reach" in ran.out


def test_copies_are_pointed_out_and_left_out_of_the_recommendation(replay):
    report = replay(LABELLED + labelled(("Where is my PARCEL?", "orders")))
    assert report["copies"]["rows"] == 1
    assert report["copies"]["first"][0]["example"] == "agents/orders.yaml:7"
    assert report["copies"]["without"]["recall"] == replay(LABELLED)["recall"] < report["recall"]
    assert report["recommended"]["rows"] == len(LABELLED)


def test_write_keeps_comments_and_a_change_of_model_is_flagged(replay, shop):
    threshold = replay(LABELLED, "--write")["recommended"]["threshold"]
    text = (shop / "reach.yaml").read_text()
    assert f"threshold: {threshold}  # to be tuned" in text
    assert text.startswith("# The shop's routing.")
    assert (replay(LABELLED)["threshold"], replay(LABELLED)["notes"]) == (threshold, [])
    edit(shop / "reach.yaml", "threshold_model: none", "threshold_model: other/model")
    assert "chosen for the model other/model" in replay(LABELLED)["notes"][0]


def test_an_agent_that_attracts_strays_gets_its_own_threshold(replay, shop):
    """Only orders is sure of texts that belong to nobody, and only billing unsure of its own."""
    strays = [(f"track my {word} {n}", "none") for word in ("sleep", "run") for n in range(30)]
    own = [(f"where is my parcel {n}", "orders") for n in range(40)]
    faint = [(f"zebra quilt vat mango {n}", "billing") for n in range(120)]
    report = replay(labelled(*strays, *own, *faint), "--per-agent", "--write")
    (name, chosen), *others = report["recommended_per_agent"].items()
    assert (name, others) == ("orders", [])
    assert chosen["wrong"] < 0
    assert f"threshold: {chosen['threshold']}" in (shop / "agents/orders.yaml").read_text()
    assert replay(labelled(*strays, *own, *faint))["f1"] > report["recommended"]["f1"]


def test_an_unlabelled_log_gives_coverage_and_traffic(replay, reach):
    report = replay(UNLABELLED)
    assert (report["precision"], report["recall"], report["recommended"]) == (None, None, None)
    traffic = sum(agent["traffic"] for agent in report["agents"].values())
    assert report["coverage"] == traffic / len(UNLABELLED) == replay(LABELLED)["coverage"]
    log = write_log(Path("raw.jsonl"), UNLABELLED)
    assert "busiest first" in reach("replay", log).out
    assert reach("replay", log, "--min-recall", "0.5").code == 2


def test_gates(reach):
    assert reach("replay", "log.jsonl", "--min-precision", "0.5", "--min-recall", "0.1").code == 0
    ran = reach("replay", "log.jsonl", "--min-recall", "1")
    assert (ran.code, "below --min-recall" in ran.err) == (1, True)
    assert reach("replay", "log.jsonl", "--min-recall", "95").code == 2


def test_rows_for_a_missing_agent_are_reported_and_cannot_pass_a_gate(reach, shop):
    log = write_log(shop / "gone.jsonl", labelled(("查单", "orders"), ("a refund", "order")))
    ran = reach("replay", log, "--min-recall", "0.9", "--format", "json")
    assert (ran.code, ran.json["skipped"], ran.json["recall"]) == (1, 1, 1)
    assert 'gone.jsonl:2: no agent is called "order"; did you mean "orders"?' in ran.err


def test_users_text_stays_text(reach, shop):
    queries = ["=cmd|' /c calc'!A1 lawyer", "\x1b[2J[bold]lawyer\u202e"]
    log = write_log(shop / "odd.jsonl", labelled(*((query, "orders") for query in queries)))
    out = reach("replay", log, "--errors", "errors.csv").out
    assert "\\x1b[2J[bold]lawyer\\u202e" in out
    with (shop / "errors.csv").open(encoding="utf-8-sig", newline="") as stream:
        first, _ = csv.DictReader(stream)
    assert (first["query"], first["matched_agent"]) == (f"'{queries[0]}", "billing")


def test_the_text_report_has_every_part(reach):
    out = reach("replay", "log.jsonl").out
    parts = ("By threshold", "● current", "└──", "lowest recall", "confusions", "Worst errors")
    assert [part for part in (*parts, "Out of scope", "Recommended") if part not in out] == []


def test_an_output_never_replaces_the_log(reach, shop):
    assert reach("replay", ".", "--decisions", "./log.jsonl").code == 2
    assert read_lines(shop / "log.jsonl") == LABELLED


def test_ctrl_c_leaves_the_earlier_output_whole(reach, shop, monkeypatch):
    (out := shop / "out" / "decisions.jsonl").parent.mkdir()
    out.write_text("earlier")
    step = replayer.Replayer.step

    def interrupted(self, batch):
        if batch[0].number > 20:
            raise KeyboardInterrupt
        return step(self, batch)

    monkeypatch.setattr(replayer, "_BATCH_ROWS", 10)
    monkeypatch.setattr(replayer.Replayer, "step", interrupted)
    assert reach("replay", "log.jsonl", "--decisions", out).code == 130
    assert [path.read_text() for path in out.parent.iterdir()] == ["earlier"]
