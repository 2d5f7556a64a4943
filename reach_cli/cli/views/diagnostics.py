"""Findings for people: each with its lines of the file, and carets below the fault."""

import re
import sys
from collections.abc import Iterator
from functools import cache

from rich.cells import cell_len

from reach_cli.cli.output import console, printable, show
from reach_cli.config.slips import split_lines
from reach_cli.core.diagnostic import Diagnostic, Severity
from reach_cli.core.place import Place
from reach_cli.core.secrets import redact
from reach_cli.lint.report import Report

Line = list[tuple[str, str]]
"""Pieces of text, each with its style."""

_COLOURS = {Severity.ERROR: "bold red", Severity.WARNING: "bold yellow"}
_FRAME = "bold blue"
_BEFORE, _WIDEST = 40, 110
_SECRET_IN_FILE = "R405"
# CI logs are read more widely than files, and one that does not parse has no such finding.
_SECRETS = re.compile(
    r"(?i)(?:key|secret|token|password|authorization|cookie)['\"]?\s*[:：=]\s*['\"]?"
    r"(?P<value>(?!\$\{\w+\})[^\s'\",}][^'\",}#]*)|://[^/\s:@]*:(?P<password>[^/\s@$]+)@"
)


def show_report(report: Report) -> None:
    snippets = _Snippets(report)
    lines = [line for each in report.diagnostics for line in _describe(each, snippets)]
    lines.append([(_summary(report), "bold")])
    if not sys.stdout.isatty():
        show("\n".join("".join(text for text, _ in line) for line in lines))
        return
    from rich.text import Text

    styled = (Text.assemble(*((printable(text), style) for text, style in line)) for line in lines)
    console().print(Text("\n").join(styled), soft_wrap=True)


def _summary(report: Report) -> str:
    files = _counted(len(report.checked), "file")
    if not report.diagnostics:
        return f"No problems in {files}."
    counts = [_counted(count, kind) for kind in Severity if (count := report.count(kind))]
    worst = min(report.diagnostics, key=lambda each: each.severity is not Severity.ERROR)
    return f"{' and '.join(counts)} in {files}. To read about a rule: reach explain {worst.code}"


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def _describe(diagnostic: Diagnostic, snippets: "_Snippets") -> Iterator[Line]:
    colour = _COLOURS[diagnostic.severity]
    message = " ".join(redact(diagnostic.message).split("\n"))
    yield [(f"{diagnostic.severity}[{diagnostic.code}]", colour), (f": {message}", "bold")]
    places = [diagnostic.place, *(place for place, _ in diagnostic.related)]
    margin = max(len(str(place.line)) for place in places)
    yield from snippets.lines(diagnostic.place, margin, "^", "", colour)
    for place, label in diagnostic.related:
        yield from snippets.lines(place, margin, "-", label, _FRAME)
    if diagnostic.help:
        yield [("help", "bold cyan"), (f": {redact(diagnostic.help)}", "")]
    yield []


class _Snippets:
    def __init__(self, report: Report) -> None:
        self._lines_of = cache(lambda path: split_lines(report.files.get(path, "")))
        for each in report.diagnostics:
            if each.code == _SECRET_IN_FILE:
                self._hide(each.place)

    def _hide(self, place: Place) -> None:
        lines = self._lines_of(place.path)
        for number in range(place.line, min(place.end_line, len(lines)) + 1):
            line = lines[number - 1]
            start = place.column - 1 if number == place.line else 0
            end = place.end_column - 1 if number == place.end_line else len(line)
            lines[number - 1] = line[:start] + re.sub(r"\S", "*", line[start:end]) + line[end:]

    def lines(self, place: Place, margin: int, mark: str, label: str, style: str) -> Iterator[Line]:
        yield [(f"{'':{margin}}--> ", _FRAME), (f"{place}:{place.column}", "")]
        source = self._lines_of(place.path)
        if place.line > len(source):
            return
        before, marked, after = _parts(source[place.line - 1], place)
        yield [(f"{place.line:>{margin}} | ", _FRAME), (f"{before}{marked}{after}".rstrip(), "")]
        marks = f"{' ' * cell_len(before)}{mark * max(cell_len(marked), 1)} {label}"
        yield [(f"{'':{margin}} | ", _FRAME), (marks.rstrip(), style)]


def _parts(line: str, place: Place) -> tuple[str, str, str]:
    """A line as it is shown, cut to fit: before, within and after the place."""
    start = place.column - 1
    first = start - _BEFORE if start > _WIDEST - _BEFORE else 0
    line = line[: first + 2 * _WIDEST].rstrip("\r\n\x85\u2028\u2029")
    end = place.end_column - 1 if place.end_line == place.line else len(line.rstrip())
    last = first + _WIDEST
    hidden = _SECRETS.sub(_starred, line)
    end = min(max(end, start), last)
    before = ("…" if first else "") + hidden[first:start]
    after = hidden[end:last] + ("…" if len(line) > last else "")
    return _visible(before), _visible(hidden[start:end]), _visible(after)


def _starred(match: re.Match[str]) -> str:
    """As long as what it hides, so that the carets stay in place."""
    start, end = (offset - match.start() for offset in match.span(match.lastgroup or 0))
    end = start + len(match[0][start:end].rstrip())
    return match[0][:start] + "*" * (end - start) + match[0][end:]


def _visible(text: str) -> str:
    return printable(text).replace("\t", "    ")
