from reach_cli.lint.load import load_registry
from reach_cli.offline.learn import lessons
from tests.support.shop import LABELLED, UNLABELLED, write_log


def files(shop):
    return dict(load_registry(shop).files)


def test_rows_become_examples_and_every_old_line_stays(reach, shop):
    before = files(shop)
    ran = reach("learn", "log.jsonl", "--format", "json")
    assert (ran.code, ran.json["held_out"]) == (0, len(LABELLED))
    assert ran.json["after"]["errors"] < ran.json["before"]["errors"]
    registry = load_registry(shop)
    assert "about the courier" in registry.agents["orders"].examples
    assert "about penguins" in registry.settings.routing.out_of_scope
    for path, text in before.items():
        lines = iter(registry.files[path].splitlines())
        assert all(line in lines for line in text.splitlines())
    again = reach("learn", "log.jsonl", "--format", "json").json
    assert (again["written"], again["left_out"]) == ([], {lessons.KNOWN: len(LABELLED)})


def test_a_dry_run_shows_the_gain_and_writes_nothing(reach, shop):
    before = files(shop)
    ran = reach("learn", "log.jsonl", "--dry-run")
    assert ran.out.index("held-out rows") < ran.out.index("To add")
    assert (ran.code, files(shop)) == (0, before)


def test_what_makes_held_out_rows_worse_is_not_written(reach, shop):
    before = files(shop)
    wrong = [{"query": f"{row['query']} now", "expected_agent": "promos"} for row in LABELLED]
    ran = reach("learn", write_log(shop / "wrong.jsonl", wrong), "--holdout", "log.jsonl")
    assert (ran.code, files(shop)) == (1, before)
    assert "would get worse" in ran.err
    assert "without a model" in ran.err


def test_held_out_rows_are_never_learned(reach, shop):
    result = reach("learn", "log.jsonl", "--holdout", "log.jsonl", "--format", "json").json
    assert (result["written"], result["before"]) == ([], result["after"])


def test_rows_that_would_mislead_are_left_out_and_counted(reach, shop):
    rows = [
        {"query": "Where is my parcel?", "expected_agent": "billing"},
        {"query": "gift wrap", "expected_agent": "orders"},
        {"query": "gift wrap!", "expected_agent": "promos"},
        {"query": "my lawyer", "expected_agent": "orders"},
        {"query": "x" * 301, "expected_agent": "orders"},
        {"query": "查单", "session_id": "a"},
        {"query": "yes, the blue one", "expected_agent": "orders", "session_id": "a"},
    ]
    result = reach("learn", write_log(shop / "odd.jsonl", rows), "--format", "json").json
    assert result["written"] == []
    assert result["left_out"] == {
        lessons.CONTRADICTS: 1,
        lessons.DISPUTED: 2,
        lessons.SETTLED: 1,
        lessons.TOO_LONG: 1,
        lessons.FOLLOW_UP: 1,
    }


def test_odd_text_is_kept_as_text_and_personal_data_is_not(reach, shop):
    queries = ["no", "- a: [b] # ${HOME}", "mail li.wei@corp.cn or call 138 0013 8000"]
    rows = [{"query": query, "expected_capability": "order.cancel"} for query in queries]
    ran = reach(
        "learn",
        write_log(shop / "odd.jsonl", rows),
        "--holdout",
        write_log(shop / "held.jsonl", [{"query": "查单", "expected_agent": "orders"}]),
    )
    assert ran.code == 0, ran.err
    learned = load_registry(shop).agents["orders"].capabilities[1].examples[3:]
    assert set(learned) == {*queries[:2], "mail name@example.com or call 000 0000 0000"}


def test_the_routers_own_choices_teach_nothing(reach, shop):
    reach("replay", write_log(shop / "raw.jsonl", UNLABELLED), "--decisions", "decided.jsonl")
    ran = reach("learn", "decided.jsonl")
    assert (ran.code, "no row has a label" in ran.err) == (2, True)
