import csv
import sys

import numpy as np
import pytest
import typer

from reach_cli.offline.review.spread import representatives
from tests.support.shop import LABELLED, UNLABELLED, read_lines, write_log


@pytest.fixture
def raw(shop):
    return write_log(shop / "raw.jsonl", UNLABELLED)


@pytest.fixture
def press(reach, raw, monkeypatch):
    """Runs an interactive review on these keys, and then Ctrl-C."""

    def call(keys, typed=""):
        waiting = list(keys)

        def getchar():
            if not waiting:
                raise KeyboardInterrupt
            return waiting.pop(0)

        monkeypatch.setattr(sys.stdin, "isatty", lambda: True)
        monkeypatch.setattr(typer, "getchar", getchar)
        monkeypatch.setattr("builtins.input", lambda prompt: typed)
        return reach("review", raw, "-i")

    return call


def queries(ran):
    return [item["query"] for item in ran.json["items"]]


def test_picks_spread_over_the_groups_rather_than_crowd_the_largest():
    vectors = np.repeat(np.eye(3, dtype=np.float32), [10, 3, 2], axis=0)
    picks = representatives(vectors, np.ones(15, np.float32), 3)
    assert vectors[picks].argmax(axis=1).tolist() == [0, 1, 2]


def test_only_rows_that_a_label_would_teach_are_offered(reach, shop):
    texts = ["查单", "my lawyer", "where is my parcel", "gift wrap", "Gift wrap!", "about penguins"]
    rows = [{"query": text} for text in texts] + [{"query": texts[-1], "expected_agent": "none"}]
    (item,) = reach("review", write_log(shop / "few.jsonl", rows), "--format", "json").json["items"]
    assert (item["query"], item["repeats"]) == ("gift wrap", 2)


def test_a_confident_decision_against_the_label_comes_first(reach, shop):
    rows = [*UNLABELLED, {"query": "please send me the invoice", "expected_agent": "promos"}]
    ran = reach("review", write_log(shop / "mixed.jsonl", rows), "-n", 6, "--format", "json")
    assert (len(queries(ran)), ran.json["items"][0]["why"]) == (6, "labelled promos")


def test_refused_queries_are_grouped_into_themes(reach, shop):
    passwords = ["reset password", "password reset link", "forgot password", "new password"]
    hours = ["opening hours", "sunday opening hours", "opening hours in winter"]
    rows = [{"query": query} for query in (*hours, "penguins", *passwords)]
    themes = reach("review", write_log(shop / "new.jsonl", rows), "--format", "json").json["themes"]
    assert [set(theme["queries"]) for theme in themes] == [set(passwords), set(hours)]
    assert themes[0]["share"] == 0.5


def test_a_sheet_goes_out_unlabelled_and_comes_back_as_a_log(reach, raw, shop):
    assert reach("review", raw, "--csv", "sheet.csv", "-n", 12).code == 0
    with (shop / "sheet.csv").open(encoding="utf-8-sig", newline="") as stream:
        rows = list(csv.DictReader(stream))
    assert [row["expected_agent"] for row in rows] == [""] * 12
    answers = {row["query"]: row["expected_agent"] for row in LABELLED}
    with (shop / "sheet.csv").open("w", encoding="gb18030", newline="") as stream:
        writer = csv.DictWriter(stream, rows[0], delimiter=";")
        writer.writeheader()
        writer.writerows(row | {"expected_agent": answers[row["query"]]} for row in rows[:10])
    assert reach("review", raw, "--csv", "sheet.csv").code == 2
    assert reach("learn", "sheet.csv", "--holdout", "log.jsonl", "--dry-run").code == 0
    assert reach("replay", "sheet.csv", "--format", "json").json["labelled"] == 10


def test_labels_by_keypress_survive_ctrl_c_and_are_not_asked_again(reach, raw, shop, press):
    offered = queries(reach("review", raw, "--format", "json"))
    assert press("n" + "s" + "x" + "n" + "u" + "/", typed="bill").code == 0
    assert read_lines(shop / ".reach/labels.jsonl") == [
        {"query": offered[0], "expected_agent": "none"},
        {
            "query": offered[2],
            "expected_agent": "billing",
            "expected_capability": "billing.invoice",
        },
    ]
    again = queries(reach("review", raw, "-n", 100, "--format", "json"))
    assert [query in again for query in offered[:3]] == [False, True, False]


def test_a_capability_is_labelled_only_when_it_is_chosen(shop, press):
    press("/\r" + "/2" + "q", typed="orders")
    whole, chosen = read_lines(shop / ".reach/labels.jsonl")
    assert "expected_capability" not in whole
    assert chosen["expected_capability"].startswith("order.")
