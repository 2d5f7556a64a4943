"""A report as JUnit XML, which CI systems show as tests."""

import re
from itertools import groupby
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from reach_cli.offline.simulate.report import Case, Report

_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def junit_xml(report: Report) -> str:
    root = Element("testsuites", _totals("reach simulate", list(report.cases)))
    for path, group in groupby(report.cases, key=lambda case: case.path):
        cases = list(group)
        suite = SubElement(root, "testsuite", _totals(path, cases))
        for case in cases:
            _add_case(suite, case)
    indent(root)
    document = tostring(root, encoding="unicode")
    return '<?xml version="1.0" encoding="UTF-8"?>\n' + _NOT_XML.sub("\ufffd", document) + "\n"


def _is_skipped(case: Case) -> bool:
    return not case.judged and not case.failed


def _totals(name: str, cases: list[Case]) -> dict[str, str]:
    return {
        "name": name,
        "tests": str(len(cases)),
        "failures": str(sum(case.failed for case in cases)),
        "errors": "0",
        "skipped": str(sum(map(_is_skipped, cases))),
        "time": f"{sum(case.seconds for case in cases):.3f}",
    }


def _add_case(suite: Element, case: Case) -> None:
    names = {"name": case.name, "classname": case.path, "file": case.path}
    element = SubElement(suite, "testcase", names, time=f"{case.seconds:.3f}")
    found = [(turn, mismatch) for turn in case.turns for mismatch in turn.mismatches]
    if found:
        SubElement(element, "failure", message=str(found[0][1])).text = "\n".join(
            f'{mismatch.place}: "{turn.query}": {mismatch} (trace {turn.trace_id})'
            for turn, mismatch in found
        )
    elif _is_skipped(case):
        SubElement(element, "skipped", message="no row has a label")
