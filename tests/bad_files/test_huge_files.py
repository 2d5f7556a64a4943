"""Files that are within the limit on bytes, and would still take minutes or gigabytes."""

import zipfile

import openpyxl
import pytest

from reach_cli.core import bounds

AGENT = "name: a\ncapabilities: [a.x]\n"
LONG = "word " * (bounds.YAML_TEXT_CHARACTERS // 5 + 1)
HUGE = {
    "description": (f"{AGENT}description: {LONG}", "a.yaml:3:14"),
    "example": (f"{AGENT}examples: ['{LONG}']", "a.yaml:3:12"),
    "key": (f"{AGENT}? {LONG}\n: 1", "a.yaml:3:3"),
    "lines": (AGENT + "#\n" * bounds.YAML_LINES, "a.yaml"),
}


@pytest.mark.parametrize("command", [["validate"], ["route", "hi", "--model=none"]])
@pytest.mark.parametrize("kind", HUGE)
def test_huge_yaml_is_refused_in_a_few_lines(project, reach, command, kind):
    text, place = HUGE[kind]
    ran = reach(*command, "-c", project({"agents/a.yaml": text}))
    said = ran.out + ran.err
    assert ran.code
    assert ("more than" in said, place in said, len(said) < 2000) == (True, True, True)


def test_a_text_at_the_limit_is_read(project, reach):
    text = f"{AGENT}description: {'x' * bounds.YAML_TEXT_CHARACTERS}"
    assert reach("validate", project({"agents/a.yaml": text})).code == 0


def test_a_small_workbook_with_millions_of_styles_is_refused(project, reach, tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["query"])
    book.active.append(["hi"])
    book.save(tmp_path / "plain.xlsx")
    with (
        zipfile.ZipFile(tmp_path / "plain.xlsx") as plain,
        zipfile.ZipFile(tmp_path / "log.xlsx", "w", zipfile.ZIP_DEFLATED) as bomb,
    ):
        styles = b"<xf/>" * 2_000_000 + b"</cellXfs>"
        for name in plain.namelist():
            bomb.writestr(name, plain.read(name).replace(b"</cellXfs>", styles))
    root = project({"agents/a.yaml": AGENT})
    ran = reach("replay", tmp_path / "log.xlsx", "-c", root, "--model=none")
    assert (ran.code, "log.xlsx unpacks to more than 4 MiB" in ran.err) == (2, True)
