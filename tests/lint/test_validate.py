import subprocess
import sys
from pathlib import Path

import pytest

from reach_cli.lint.catalogue import catalogue
from tests.support.projects import REPO
from tests.support.shop import FILES

QUIET = {"routing": {"strategy": "rules_only"}, "lint": {"ignore": ["R407"]}}
CLASH = {
    "reach.yaml": QUIET,
    "agents/a.yaml": "name: a\ncapabilities: [a.x]\naliases: [查单, 怎么退款]\n",
    "agents/b, 2.yaml": "name: b\ncapabilities: [b.x]\naliases: [怎么退款？]\n",
    "agents/c.yaml": "name: c\ncapabilities: [c.x]\nbackup: a\n",
}
SCENARIOS = {"scenarios/s.yaml": "name: s\nturns: [{say: hi}]", "scenarios/t.yaml": "trns: []"}


@pytest.fixture
def inside(project, monkeypatch):
    monkeypatch.delenv("GITHUB_WORKSPACE", raising=False)
    return lambda files: monkeypatch.chdir(project(files))


def test_text_shows_both_places_with_carets_under_chinese(inside, reach):
    inside(CLASH)
    ran = reach("validate")
    assert ran.code == 1
    assert ran.out.splitlines() == [
        'error[R301]: agents "a" and "b" have the same alias "怎么退款？"',
        " --> agents/b, 2.yaml:3:11",
        "3 | aliases: [怎么退款？]",
        "  |           ^^^^^^^^^^",
        " --> agents/a.yaml:3:15",
        "3 | aliases: [查单, 怎么退款]",
        '  |                 -------- also under agent "a"',
        "help: keep it under one agent",
        "",
        "1 error in 4 files. To read about a rule: reach explain R301",
    ]


def test_json_github_and_sarif_say_the_same(inside, reach):
    inside(CLASH)
    (found,) = reach("validate", "--format", "json").json["diagnostics"]
    assert [found[key] for key in ("code", "severity", "path", "line", "column")] == [
        *("R301", "error", "agents/b, 2.yaml", 3, 11)
    ]
    (line,) = reach("validate", "--format", "github").out.splitlines()
    assert line.startswith("::error file=agents/b%2C 2.yaml,line=3,endLine=3,col=11,endColumn=16,")
    (run,) = reach("validate", "--format", "sarif").json["runs"]
    assert run["results"][0]["locations"][0]["physicalLocation"] == {
        "artifactLocation": {"uri": "agents/b%2C%202.yaml"},
        "region": {"startLine": 3, "startColumn": 11, "endLine": 3, "endColumn": 16},
    }
    assert all(rule["fullDescription"]["text"] for rule in run["tool"]["driver"]["rules"])


def test_github_gets_paths_from_the_top_of_the_checkout(inside, reach, tmp_path, monkeypatch):
    inside(CLASH)
    monkeypatch.setenv("GITHUB_WORKSPACE", str(tmp_path))
    assert "file=project/agents/b" in reach("validate", "--format", "github").out


def test_warnings_fail_only_when_strict(inside, reach):
    inside({"a.yaml": {"name": "a", "capabilities": ["a.x"]}})
    assert (reach("validate").code, reach("validate", "--strict").code) == (0, 1)


@pytest.mark.parametrize(
    ("paths", "code"),
    [
        (["agents/c.yaml"], 0),
        (["agents/a.yaml"], 1),
        (["agents"], 1),
        (["reach.yaml"], 1),
        (["scenarios/s.yaml"], 0),
        (["scenarios"], 1),
        (["draft.yaml"], 1),
        (["missing.yaml"], 2),
    ],
)
def test_a_file_is_checked_with_its_project_and_only_its_findings_show(inside, reach, paths, code):
    inside({**CLASH, **SCENARIOS, "draft.yaml": CLASH["agents/c.yaml"]})
    assert reach("validate", *paths).code == code


def test_loose_files_are_checked_against_each_other_alone(project, reach):
    root = project(dict.fromkeys(("1.yaml", "2.yaml"), CLASH["agents/a.yaml"]))
    assert reach("validate", root / "1.yaml").code == 0
    assert "R202" in reach("validate", root / "1.yaml", root / "2.yaml").out


@pytest.mark.parametrize("format", ["text", "json", "github", "sarif"])
@pytest.mark.parametrize(
    "line",
    [
        "channels: [{api_key: hunter2hunter2, endpoint: 'htp://me:hunter2@x'}]",
        "channels: [{endpoint: 'http://x/?token=hunter2hunter2'}]",
        "channels: [{api_key: '${KEY:-hunter2}'}]",
        "channels: [{headers: {X-Auth: hunter2}}]",
        "api_key: 'Bearer hunter2' oops",
        "channels:\n  - api_key:\n      hunter2",
    ],
)
def test_no_format_repeats_a_secret(inside, reach, format, line):
    inside({"a.yaml": f"name: a\ncapabilities: [a.x]\n{line}\n"})
    ran = reach("validate", "--strict", "--format", format)
    assert ran.code == 1
    assert "hunter2" not in ran.out


def test_users_text_cannot_command_a_terminal_or_a_runner(inside, reach):
    inside({"a.yaml": 'name: "\\e[2J\\n::error::x"\ncapabilities: [a.x]\n'})
    for format in ("text", "github"):
        out = reach("validate", "--format", format).out
        assert "\x1b" not in out
        assert "\n::error::x" not in out


def test_a_long_line_is_cut_around_the_fault(inside, reach):
    items = ", ".join(f"text {number}" for number in range(500))
    inside(
        {"reach.yaml": QUIET, "a.yaml": f"{{name: a, capabilities: [a.x], aliases: [{items}, []]}}"}
    )
    _, _, source, carets, *_ = reach("validate").out.splitlines()
    assert len(source) < 120
    assert source[carets.index("^") :] == "[]]}"


def test_the_articles_project_has_no_errors(reach, shared):
    assert reach("validate", shared / "seeds/demo").code == 0


def test_it_imports_no_model_network_or_solver():
    script = (
        "import sys; from reach_cli.cli.app import run; run(['validate', 'sample_registry']); "
        "print({'onnxruntime', 'scipy', 'httpx', 'aiohttp', 'tokenizers'} & sys.modules.keys())"
    )
    ran = subprocess.run([sys.executable, "-c", script], cwd=REPO, capture_output=True, text=True)
    assert ran.stdout.endswith("set()\n")


def test_explain_prints_a_page_for_every_code(reach):
    listing = reach("explain").out
    for code, rule in catalogue().items():
        assert code in listing
        assert len(rule.page) > 40
        assert rule.summary.endswith(".")
    assert catalogue()["R301"].page in reach("explain", "r301").out
    assert "shared-alias" in reach("explain", "shared-aliases").err


def test_a_projects_scenarios_are_checked_but_stop_no_other_command(inside, reach):
    turns = "turns: [{say: hi, expect: {agent: billling}}]"
    scenarios = {
        "scenarios/a.yaml": turns,
        "scenarios/b.yaml": "",
        "scenarios/t.yaml": "turns: [{say: hi, wiat: 5s}]",
    }
    inside({**FILES, **scenarios})
    Path("scenarios/c.yaml").write_bytes("turns: [{say: café}]".encode("cp1252"))
    found = reach("validate", "--format", "json").json["diagnostics"]
    errors = {(it["path"][10], it["code"]): it["help"] for it in found if it["severity"] == "error"}
    assert set(errors) == {("a", "R206"), ("b", "R106"), ("c", "R101"), ("t", "R103")}
    assert errors["a", "R206"] == 'did you mean "billing"?'
    assert reach("route", "send me the invoice").code == 0


def test_an_unreadable_agent_is_not_also_missed_by_its_scenario(inside, reach):
    scenario = "turns: [{say: hi, expect: {agent: billing}}]"
    inside({**FILES, "agents/billing.yaml": "name: billing\nx: [", "scenarios/a.yaml": scenario})
    found = reach("validate", "--format", "json").json["diagnostics"]
    assert [it["code"] for it in found if it["severity"] == "error"] == ["R101"]
