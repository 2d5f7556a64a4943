"""Every YAML block of the manual is a sound file, or a sound part of one."""

import re

import pytest
import yaml

from docs.reference import generate
from reach_cli.config.complaints import models_in
from reach_cli.config.declaration import keys_of
from reach_cli.config.document import read_yaml
from reach_cli.config.schema import FILE_KINDS
from reach_cli.config.validation import MISSING_KEY, read_declarations
from tests.support.manual import PAGES, blocks

LINT_PAGE = "docs/reference/lint-codes.md"
REQUIRED = {
    "settings": {},
    "agent": {"name": "a", "capabilities": ["a.b"]},
    "tool": {"name": "t", "description": "A tool.", "behavior": "write"},
    "workflow": {"name": "w", "steps": [{"id": "s", "task": "Do it."}]},
    "scenario": {"turns": ["hello"]},
}


def examples(of_lint_codes):
    return [
        pytest.param(block.text, id=block.place)
        for block in blocks("yaml")
        if block.place.startswith(LINT_PAGE) == of_lint_codes
        and not block.text.startswith("scrape_configs:")  # Prometheus's own file
    ]


def faults_as(name, text):
    """The faults of a part, once the required keys that it leaves out are added."""
    present = read_yaml(text, "example.yaml")[0]
    rest = {key: value for key, value in REQUIRED[name].items() if key not in (present or [{}])[0]}
    whole = text + (yaml.safe_dump(rest) if rest else "")
    return [
        fault.message for fault in read_declarations(FILE_KINDS[name], whole, "example.yaml")[1]
    ]


@pytest.mark.parametrize("text", examples(of_lint_codes=False))
def test_an_example_loads(text):
    if named := re.match(r"# (?:reach\.yaml|(\w+)s/)", text):
        kind = FILE_KINDS[named[1] or "settings"]
        assert read_declarations(kind, text, "example.yaml")[1] == []
        return
    for alternative in re.split(r"(?m)^# or\b.*\n", text):
        faults = {name: faults_as(name, alternative) for name in FILE_KINDS}
        assert [] in faults.values(), faults


@pytest.mark.parametrize("text", examples(of_lint_codes=True))
def test_a_lint_code_shows_real_settings(text):
    """These are lines from any depth of a file, and show the wrong way beside the right one."""
    for entry in re.split(r"(?m)^(?=[\w-])", text.replace("---\n", ""))[1:]:
        if "# wrong" in entry:
            continue
        [document], unreadable = read_yaml(entry, "example.yaml")
        assert unreadable == []
        for fields in document if isinstance(document, list) else [document]:
            kinds = [kind for kind in generate.sections() if fields.keys() <= keys_of(kind).keys()]
            part = yaml.safe_dump(yaml.safe_load(entry)[0]) if fields is not document else entry
            faults = [read_declarations(kind, part, "example.yaml")[1] for kind in kinds]
            assert any(all(f.code == MISSING_KEY for f in each) for each in faults), (entry, faults)


def is_setting(dotted):
    kinds = [FILE_KINDS["settings"]]
    for key in dotted.split("."):
        fields = [keys_of(kind)[key] for kind in kinds if key in keys_of(kind)]
        kinds = [kind for field in fields for kind in models_in(field.annotation)]
    return bool(fields)


def test_settings_named_in_prose_exist():
    sections = "|".join(keys_of(FILE_KINDS["settings"]))
    spans = (span for each in PAGES for span in each.spans)
    named = {found[0] for span in spans if (found := re.match(rf"({sections})(\.\w+)+", span))}
    assert "server.drain_timeout" in named
    assert {name for name in named if not is_setting(name)} <= {"state.db.jobs"}  # a file
