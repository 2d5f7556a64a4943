"""Findings for programs: JSON, GitHub's annotations and SARIF."""

import os
from collections.abc import Iterator, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any
from urllib.parse import quote

from reach_cli.core.diagnostic import Diagnostic
from reach_cli.core.place import Place
from reach_cli.core.secrets import redact
from reach_cli.lint.catalogue import LintRule, catalogue

_IN_MESSAGE = str.maketrans({"%": "%25", "\r": "%0D", "\n": "%0A"})
_IN_PROPERTY = _IN_MESSAGE | str.maketrans({":": "%3A", ",": "%2C"})


def as_json(diagnostics: Sequence[Diagnostic]) -> dict[str, Any]:
    def where(place: Place) -> dict[str, Any]:
        end_line, end_column = _end(place)
        start = {"path": place.path, "line": place.line, "column": place.column}
        return start | {"end_line": end_line, "end_column": end_column}

    return {
        "diagnostics": [
            {
                "code": each.code,
                "severity": each.severity,
                "message": redact(each.message),
                **where(each.place),
                "help": each.help and redact(each.help),
                "related": [{"message": label, **where(place)} for place, label in each.related],
            }
            for each in diagnostics
        ]
    }


def as_annotations(diagnostics: Sequence[Diagnostic]) -> Iterator[str]:
    """Errors first, since GitHub shows only the first few."""
    for each in sorted(diagnostics, key=lambda each: each.severity):
        place, (end_line, end_column) = each.place, _end(each.place)
        properties = {"file": _in_repository(place), "line": place.line, "endLine": end_line}
        # GitHub takes columns only for a place within one line.
        if end_line == place.line:
            properties |= {"col": place.column, "endColumn": end_column}
        properties["title"] = f"{each.code} {catalogue()[each.code].name}"
        listed = ",".join(f"{k}={str(v).translate(_IN_PROPERTY)}" for k, v in properties.items())
        yield f"::{each.severity} {listed}::{_whole_message(each).translate(_IN_MESSAGE)}"


def as_sarif(diagnostics: Sequence[Diagnostic]) -> dict[str, Any]:
    rules = [_sarif_rule(rule) for rule in catalogue().values()]
    results = [
        {
            "ruleId": each.code,
            "level": each.severity,
            "message": {"text": _whole_message(each)},
            "locations": [_sarif_location(each.place)],
            "relatedLocations": [
                {"id": number, "message": {"text": label}, **_sarif_location(place)}
                for number, (place, label) in enumerate(each.related, 1)
            ],
        }
        for each in diagnostics
    ]
    driver = {"name": "reach", "version": version("reach-cli"), "rules": rules}
    run = {"tool": {"driver": driver}, "columnKind": "unicodeCodePoints", "results": results}
    schema = "https://json.schemastore.org/sarif-2.1.0.json"
    return {"$schema": schema, "version": "2.1.0", "runs": [run]}


def _sarif_rule(rule: LintRule) -> dict[str, Any]:
    return {
        "id": rule.code,
        "name": rule.name,
        "shortDescription": {"text": rule.summary},
        "fullDescription": {"text": " ".join(rule.page.partition("\n\n")[0].split())[:1024]},
        "help": {"text": rule.page, "markdown": rule.page},
        "defaultConfiguration": {"level": rule.severity},
    }


def _sarif_location(place: Place) -> dict[str, Any]:
    path = Path(_in_repository(place))
    uri = path.as_uri() if path.is_absolute() else quote(path.as_posix())
    end_line, end_column = _end(place)
    region = {"startLine": place.line, "startColumn": place.column}
    region |= {"endLine": end_line, "endColumn": end_column}
    return {"physicalLocation": {"artifactLocation": {"uri": uri}, "region": region}}


def _in_repository(place: Place) -> str:
    """GitHub reads paths from the checkout's top, wherever the step runs."""
    workspace, path = os.environ.get("GITHUB_WORKSPACE"), Path(place.path).absolute()
    if workspace and path.is_relative_to(top := Path(workspace).resolve()):
        return path.relative_to(top).as_posix()
    return place.path


def _end(place: Place) -> tuple[int, int]:
    return max((place.end_line, place.end_column), (place.line, place.column + 1))


def _whole_message(diagnostic: Diagnostic) -> str:
    related = [f"{place}: {label}" for place, label in diagnostic.related]
    cure = [f"help: {diagnostic.help}"] if diagnostic.help else []
    return redact("\n".join([diagnostic.message, *related, *cure]))
