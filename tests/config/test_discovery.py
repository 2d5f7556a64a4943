import pytest

from reach_cli.config.project import read_settings
from reach_cli.core.errors import ReachError
from reach_cli.lint.load import InvalidRegistry, load_files, load_registry
from tests.support.shop import write_shop


def agent(name):
    return {"name": name, "capabilities": [f"{name}.do"]}


def test_only_the_agents_folder_holds_agents(project):
    root = project(
        {
            "agents/a.yaml": agent("a"),
            "agents/team/b.YML": agent("b"),
            "agents/two.yaml": "name: c\ncapabilities: [c.x]\n---\nname: d\ncapabilities: [d.x]",
            "agents/.draft.yaml": "{",
            "agents/.old/a.yaml": agent("a"),
            "agents/a.yaml.bak": agent("a"),
            "scenarios/refund.yaml": {"turns": []},
            "compose.yaml": {"services": {}},
            "tools/t.yaml": {"name": "t", "public": True},
        }
    )
    registry = load_registry(root)
    assert (sorted(registry.agents), list(registry.tools)) == (["a", "b", "c", "d"], ["t"])


def test_a_bare_folder_works_and_passes_over_what_is_not_its_own(project):
    root = project(
        {
            "a.yaml": agent("a"),
            "team/b.yaml": agent("b"),
            "prod.yaml": {"server": {"port": 1}},
            ".github/workflows/ci.yml": {"on": "push"},
            "scenarios/s.yaml": {"turns": []},
            "other/reach.yaml": "",
            "other/agents/a.yaml": agent("a"),
        }
    )
    (root / "team/loop").symlink_to(root)
    registry = load_registry(root)
    assert sorted(registry.agents) == ["a", "b"]
    assert registry.settings.server.port == 8700


def test_settings_may_have_any_name_and_agents_may_lie_anywhere(project):
    root = project(
        {
            "deploy/reach.yaml": {"server": {"port": 1}},
            "deploy/prod.yaml": {"server": {"port": 2}, "registry": {"local_dir": "../bots"}},
            "bots/a.yaml": agent("a"),
        }
    )
    registry = load_registry(root / "deploy/prod.yaml")
    assert registry.agents["a"].place().path == "../bots/a.yaml"
    assert load_files(registry.root, dict(registry.files)).settings.server.port == 2


def test_settings_alone_are_read_whatever_the_agents_are_like(project):
    root = project({"reach.yml": {"server": {"port": 1}}, "agents/a.yaml": "{"})
    assert read_settings(root).server.port == 1


@pytest.mark.parametrize(
    ("files", "config", "said"),
    [
        ({"reach.yaml": ""}, "", "there are no agents"),
        ({"reach.yaml": "registry: {local_dir: bots}", "agents/a.yaml": agent("a")}, "", "in bots"),
        ({"reach.yaml": "", "reach.yml": ""}, "", "both reach.yaml and reach.yml"),
        ({"agents/a.yaml": agent("a")}, "agents/a.yaml", "not a settings file"),
        ({"agents/a.yaml": agent("a")}, "nowhere", "does not exist"),
    ],
)
def test_a_project_that_cannot_be_found_says_why(project, files, config, said):
    with pytest.raises(ReachError, match=said):
        load_registry(project(files) / config)


def test_a_link_to_nothing_is_an_error_and_not_a_missing_agent(project):
    root = project({"agents/a.yaml": agent("a")})
    (root / "agents/b.yaml").symlink_to(root / "gone.yaml")
    with pytest.raises(InvalidRegistry, match=r"cannot read agents/b\.yaml"):
        load_registry(root)


def test_every_command_refuses_errors_and_lists_them_all(project, reach):
    root = project({"a.yaml": {**agent("a"), "backup": "ghost", "colour": "red"}})
    ran = reach("route", "hello", "-c", root, "--model", "none")
    assert ran.code == 2
    assert 'R206 there is no agent "ghost"' in ran.err
    assert 'R103 unknown key "colour"' in ran.err


@pytest.mark.parametrize("folder", ["agents", "agents/team", "logs"])
def test_inside_a_project_its_settings_hold(tmp_path, reach, monkeypatch, folder):
    inside = write_shop(tmp_path) / folder
    inside.mkdir(exist_ok=True)
    monkeypatch.chdir(inside)
    ran = reach("route", "lawyer", "--format", "json")
    assert (ran.json["via"], "using the project in .." in ran.err) == ("rule", True)


def test_a_named_agents_folder_is_bare_and_says_what_it_passes_over(tmp_path, reach, monkeypatch):
    monkeypatch.chdir(write_shop(tmp_path))
    ran = reach("route", "lawyer", "-c", "agents", "--model", "none", "--format", "json")
    assert (ran.json["via"], "are not read; to use them: -c ." in ran.err) == ("fallback", True)


def test_beside_a_project_the_error_names_it(tmp_path, reach, monkeypatch):
    monkeypatch.chdir(write_shop(tmp_path / "my shop").parent)
    assert "-c 'my shop'" in reach("route", "lawyer").err


def test_validating_a_folder_without_yaml_does_not_pass(tmp_path, reach):
    (write_shop(tmp_path) / "logs").mkdir()
    ran = reach("validate", tmp_path / "logs")
    assert (ran.code, "no YAML file" in ran.err) == (2, True)
