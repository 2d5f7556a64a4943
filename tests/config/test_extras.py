import sys

import pytest

from reach_cli.config.extras import require_extras
from reach_cli.core.errors import ReachError
from reach_cli.lint.load import load_registry
from tests.support.projects import REPO

AGENT = {"agents/a.yaml": {"name": "a", "capabilities": ["a.b"]}}
MAIL = {"type": "email", "address": "a@example.com", "smtp_host": "127.0.0.1"}
TOOL = {"name": "t", "description": "Looks.", "behavior": "read_only", "public": True}


@pytest.mark.parametrize(
    ("extra", "module", "files"),
    [
        ("cluster", "redis", {"reach.yaml": "state: {redis_url: '${REDIS_URL}'}"}),
        ("otel", "opentelemetry", {"reach.yaml": "observability: {otlp: {endpoint: '${OTLP}'}}"}),
        ("mcp", "mcp", {"tools/t.yaml": TOOL | {"mcp": {"url": "${MCP_URL}"}}}),
        (
            "email",
            "imapclient",
            {"reach.yaml": {"server": {"api_keys": [{"key": "${K}"}]}, "channels": {"m": MAIL}}},
        ),
    ],
)
def test_a_missing_extra_names_its_install_command(extra, module, files, project, monkeypatch):
    without, needing = load_registry(project(AGENT)), load_registry(project(files))
    require_extras(needing)
    monkeypatch.setitem(sys.modules, module, None)
    require_extras(without)
    with pytest.raises(ReachError) as refusal:
        require_extras(needing)
    assert f'pip install ".[{extra}]"' in refusal.value.help


def test_simulating_email_says_so_once_and_plays_nothing(reach, monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "quotequail", None)
    options = ("--channel", "email", "--model", "none", "--db", tmp_path / "played.db")
    ran = reach("simulate", "-c", REPO / "sample_registry", *options)
    assert (ran.code, ran.out) == (2, "") and 'pip install ".[email]"' in ran.err
