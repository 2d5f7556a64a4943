from reach_cli.config.examples import examples_of
from reach_cli.core.text import bare, is_chinese
from reach_cli.lint.load import load_registry
from reach_cli.offline.logs import Log
from tests.support.projects import REPO

REGISTRY = REPO / "sample_registry"


def test_the_sample_registry_gets_no_warning(reach):
    assert reach("validate", REGISTRY, "--format", "json").json == {"diagnostics": []}


def test_the_sample_logs_are_sound_and_copy_no_example():
    registry = load_registry(REGISTRY)
    log = Log([REPO / "sample_logs"], [registry])
    rows = list(log)
    assert (len(rows) > 300, log.skipped, list(log.problems)) == (True, 0, [])
    assert {row.expected_agent for row in rows} == {*registry.agents, "none"}
    assert 0.4 < sum(is_chinese(row.query) for row in rows) / len(rows) < 0.6
    taught = {example.bare for example in examples_of(registry)}
    taught |= set(map(bare, registry.settings.routing.out_of_scope))
    assert [row.query for row in rows if bare(row.query) in taught] == []
