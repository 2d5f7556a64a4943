import pytest
import yaml
from jsonschema_rs import validator_for

from reach_cli.config.document import LOADER
from tests.support.projects import REPO

SAMPLE = REPO / "sample_registry"


@pytest.mark.parametrize(
    ("kind", "pattern"),
    [
        ("settings", "reach.yaml"),
        ("agent", "agents/*"),
        ("tool", "tools/*"),
        ("workflow", "workflows/*"),
        ("scenario", "scenarios/*"),
    ],
)
def test_an_editor_accepts_the_sample_and_marks_an_unknown_key(reach, kind, pattern):
    schema = validator_for(reach("schema", kind).json, offline=True)
    for path in SAMPLE.glob(pattern):
        for document in yaml.load_all(path.read_text("utf-8"), LOADER):
            assert [error.message for error in schema.iter_errors(document)] == []
            assert not schema.is_valid({**document, "colour": "red"})


def test_an_editor_accepts_every_short_form(reach):
    schema = validator_for(reach("schema").json, offline=True)
    agent = """
        name: a
        version: 1.10
        x-owner: team 7
        capabilities: [a.b, {id: a.c, examples: one}]
        aliases: [12306, no]
        channels: [{endpoints: ["http://a"], timeout_ms: "${TIMEOUT}"}]
    """
    assert [error.message for error in schema.iter_errors(yaml.safe_load(agent))] == []
    assert not schema.is_valid({"name": "a", "capabilities": [{"examples": []}]})
