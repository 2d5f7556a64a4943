import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from reach_cli.lint.load import load_registry


def test_the_starter_is_clean_and_its_workflows_commands_run(reach, tmp_path):
    assert reach("init", tmp_path).code == 0
    workflow = yaml.safe_load((tmp_path / ".github/workflows/reach.yml").read_text())
    settings = tmp_path / "reach.yaml"
    text = settings.read_text("utf-8")
    settings.write_text(text.replace("semantic:", "semantic:\n    embedding_model: none"), "utf-8")
    environment = {
        **os.environ,
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        "BASE": "HEAD",
        "GITHUB_STEP_SUMMARY": str(tmp_path / "summary.md"),
    }
    commit = "git init -q && git add . && git -c user.name=a -c user.email=a@b commit -qm start"
    steps = [step.get("run", "") for step in workflow["jobs"]["routing"]["steps"]]
    for script in [commit, *(step for step in steps if step and "pip install" not in step)]:
        ran = subprocess.run(
            ["bash", "-ec", script], cwd=tmp_path, env=environment, capture_output=True, text=True
        )
        assert ran.returncode == 0, ran.stdout + ran.stderr
    assert (tmp_path / "summary.md").read_text("utf-8").strip()


def test_nothing_is_overwritten_unasked(reach, project):
    root = project({"reach.yaml": "# mine\n", ".gitignore": "*.pyc"})
    ran = reach("init", root)
    assert (ran.code, "--force" in ran.err) == (2, True)
    assert sorted(path.name for path in root.iterdir()) == [".gitignore", "reach.yaml"]
    assert reach("init", root, "--force").code == reach("init", root, "--force").code == 0
    ignored = (root / ".gitignore").read_text().splitlines()
    assert (ignored[0], ignored.count(".reach/")) == ("*.pyc", 1)


@pytest.fixture
def from_log(reach, tmp_path):
    def start(rows, *options):
        keys = ("query", "expected_agent", "expected_capability", "session_id")
        log = tmp_path / "log.jsonl"
        log.write_text(
            "".join(json.dumps(dict(zip(keys, row, strict=False))) + "\n" for row in rows)
        )
        ran = reach("init", tmp_path / "new", "--from-log", log, *options)
        assert ran.code == 0, ran.err
        return load_registry(tmp_path / "new"), ran.err

    return start


def examples(registry):
    agents = registry.agents.values()
    return {each.id: list(each.examples) for agent in agents for each in agent.capabilities}


def test_users_addresses_and_numbers_stay_out_of_the_files(from_log):
    registry, _ = from_log([("mail li@qq.com or call 138 1234 5678", "shop", "shop.ask")])
    assert examples(registry) == {"shop.ask": ["mail name@example.com or call 000 0000 0000"]}


def test_labels_as_people_write_them_become_agents_that_the_log_still_names(from_log, reach):
    registry, _ = from_log(
        [
            ("where: is it #1", "Order Status", "track"),
            ("no", "order status", "track"),
            ("我要退款", "退款"),
            ("开发票", "发票"),
            ("${HOME} 1.10", "billing.pay"),
            ("../../etc", "../up"),
            ("讲个笑话", "OOS"),
            ("unlabelled", ""),
        ]
    )
    assert examples(registry) == {
        "order_status.track": ["where: is it #1", "no"],
        "退款.general": ["我要退款"],
        "发票.general": ["开发票"],
        "billing.pay": ["${HOME} 1.10"],
        "up.general": ["../../etc"],
    }
    assert registry.settings.routing.out_of_scope == ("讲个笑话",)
    log = registry.root.parent / "log.jsonl"
    ran = reach("replay", log, "-c", registry.root, "--model", "none", "--format", "json")
    assert (ran.json["labelled"], ran.json["skipped"]) == (7, 0)


def test_repeats_disputes_and_follow_ups_are_settled_and_counted(from_log):
    rows = [("rare", "a"), ("Refund!", "b"), ("refund", "a"), ("REFUND", "a"), ("bill", "b")]
    rows += [("book a table", "c", None, "s1"), ("yes please", "c", None, "s1")]
    registry, notes = from_log(rows, "--max-examples", 1)
    assert examples(registry) == {
        "a.general": ["Refund!"],
        "b.general": ["bill"],
        "c.general": ["book a table"],
    }
    assert notes.count("rows left out") == 3


def test_a_capability_under_two_labels_gets_one_owner(from_log):
    registry, _ = from_log([("x", "a", "faq.ask"), ("y", "a", "faq.ask"), ("z", "b", "faq.ask")])
    assert examples(registry) == {"faq.ask": ["x", "y"], "b.general": ["z"]}


def test_an_unlabelled_log_is_refused(reach, project):
    root = project({"log.csv": "query\nhello\n"})
    ran = reach("init", root / "new", "--from-log", root / "log.csv")
    assert (ran.code, "expected_agent" in ran.err, (root / "new").exists()) == (2, True, False)


@pytest.mark.parametrize(("name", "floor"), [("clinc150", 0.88), ("massive_zh", 0.72)])
def test_a_public_log_gives_a_project_that_routes_other_rows(reach, shared, tmp_path, name, floor):
    assert reach("init", tmp_path, "--from-log", shared / f"data/{name}/train_10.jsonl").code == 0
    found = reach("validate", tmp_path, "--format", "json").json["diagnostics"]
    assert sum(each["code"] in ("R302", "R303", "R304") for each in found) <= 5
    options = ("--model", "none", "--threshold", 0, "--format", "json")
    ran = reach("replay", shared / f"data/{name}/val.jsonl", "-c", tmp_path, *options)
    assert ran.json["recall"] > floor
