"""Printing. Results go to stdout, the rest to stderr, and users' text is only ever text."""

import re
import sys
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

import orjson

from reach_cli.core.errors import ReachError
from reach_cli.core.secrets import redact

if TYPE_CHECKING:
    from rich.console import Console

# Controls, and the marks that reorder a line, except newline and tab.
_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_FIGURE = re.compile(r"[-+–—\d,.]*\s?(%|ms|s|x)?")


def printable(text: str) -> str:
    """Text that cannot move the cursor, retitle the window or write to the clipboard."""
    return _CONTROLS.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def one_line(text: str, width: int = 80) -> str:
    line = printable(" ".join(text.split()))
    return line if len(line) <= width else line[: width - 1] + "…"


def console(*, stderr: bool = False) -> "Console":
    """A rich console that reads no markup; style with rich.text.Text."""
    from rich.console import Console

    piped = not (sys.stderr if stderr else sys.stdout).isatty()
    return Console(
        stderr=stderr, markup=False, emoji=False, highlight=False, width=160 if piped else None
    )


def show(text: str = "") -> None:
    sys.stdout.write(printable(text) + "\n")


def note(text: str) -> None:
    sys.stderr.write(printable(text) + "\n")


def show_json(value: Any) -> None:
    options = orjson.OPT_INDENT_2 | orjson.OPT_SERIALIZE_NUMPY | orjson.OPT_NON_STR_KEYS
    sys.stdout.write(orjson.dumps(value, option=options).decode() + "\n")


def show_table(
    headers: Sequence[str], rows: Iterable[Sequence[object]], title: str | None = None
) -> None:
    from rich import box
    from rich.table import Table

    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
    cells = [["" if cell is None else one_line(str(cell), 200) for cell in row] for row in rows]
    for column, header in enumerate(headers):
        figures = cells and all(_FIGURE.fullmatch(row[column]) for row in cells)
        table.add_column(header, overflow="fold", justify="right" if figures else "left")
    for row in cells:
        table.add_row(*row)
    terminal = console()
    with terminal.capture() as drawn:
        if title:
            terminal.print(printable(title), style="bold")
        terminal.print(table)
    sys.stdout.write("".join(f"{line.rstrip()}\n" for line in drawn.get().split("\n")))


def show_error(error: ReachError | OSError) -> None:
    if isinstance(error, OSError):
        where = f"{error.filename}: " if error.filename else ""
        error = ReachError(f"{where}{error.strerror or error}")
    note(redact(f"error: {error.message}"))
    if error.place:
        note(f"  --> {error.place}:{error.place.column}")
    if error.help:
        note(redact(f"help: {error.help}"))
