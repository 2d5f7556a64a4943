"""Slips of the keyboard that YAML reports badly or not at all."""

import re
from dataclasses import dataclass

from reach_cli.core.place import Place

# The line breaks of YAML, so that line numbers agree with the parser's.
_BREAK = "\n\x85\u2028\u2029"
_LINE = re.compile(f"[^\r{_BREAK}]*(?:\r\n?|[{_BREAK}])|[^\r{_BREAK}]+")
ODD_SPACES = "\xa0\u2002\u2003\u2009\u200b\u202f\u3000\ufeff"

_START = r"^ *(?:- +)*"
_KEY = r"[A-Za-z_][\w.-]*"
_VALUE = rf"^ *(?:- +)*(?:{_KEY}: +|(?<=- ))"
_QUOTE_IT = "put the text in single quotes"

# The group `at` is what the carets point to. The first that matches a line is its cause.
_SLIPS = [
    (r"^(?P<at><{7}|={7}|>{7})", "an unfinished merge", "resolve the conflict"),
    (r"^(?P<at>```)", "a Markdown code fence", "remove it, and the one at the end"),
    (r"^ *(?P<at>\t+)[ \t]*[^\s#]", "a tab indents this line", "YAML indents with spaces only"),
    (
        rf"^[ -]*(?:{_KEY}:)?(?P<at>[{ODD_SPACES}]+)\s*\S",
        "a full-width or invisible space",
        "type ordinary spaces",
    ),
    (rf"{_START}{_KEY} *(?P<at>：)", "a full-width colon", 'type ": ", with the space'),
    (rf"{_START}{_KEY}(?P<at>:)(?!//)\S", "no space after the colon", 'type ": ", with the space'),
    (rf"^ *{_KEY} *(?P<at>=)", "an equals sign in place of a colon", 'type ": ", with the space'),
    (r"^ *(?P<at>[－–—•·●])", "not a plain dash", 'start each item with "- "'),
    (r"^ *(?P<at>-)[^\s\d.-]", "no space after the dash", 'start each item with "- "'),
    (
        rf"^ *{_KEY}: +(?P<at>[【［｛])",
        "a full-width bracket",
        "type [ ] or { }, or quote the text",
    ),
    (
        r'(?:^|[\s\[,])"[^"\\]*(?:\\[^"dwspDWSbx.][^"\\]*)*(?P<at>\\[dwspDWS.])',
        "a backslash in double quotes",
        "put patterns in single quotes",
    ),
    (r"[\[{,] *(?:\w+: +)?[^\s'\",\[{]*(?P<at>\$\{)", "${...} in brackets", 'write "${NAME}"'),
    (rf"{_VALUE}(?P<at>[*@`%!])", "text that starts with a sign of YAML's", _QUOTE_IT),
    (
        rf"{_START}{_KEY}: +[^\s'\"\[{{|>&#][^#]*?(?P<at>:)(?: |$)",
        'text that holds ": "',
        _QUOTE_IT,
    ),
    (rf"{_VALUE}'[^']*\w(?P<at>')\w", "a single quote within single quotes", "write it twice: ''"),
]
_LONGEST_LINE = 2000


@dataclass(frozen=True, slots=True)
class Slip:
    cause: str
    cure: str
    place: Place


def split_lines(text: str) -> list[str]:
    """The lines, each with its break."""
    return _LINE.findall(text)


def find_slip(line: str, path: str, number: int) -> Slip | None:
    """The likely cause of a fault on this line. A line that reads well may match too."""
    for pattern, cause, cure in _SLIPS:
        if match := re.search(pattern, line[:_LONGEST_LINE].rstrip("\r\n")):
            start, end = match.span("at")
            return Slip(cause, cure, Place(path, number, start + 1, number, end + 1))
    return None
