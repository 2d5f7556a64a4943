"""A text file's lines, none of them held in memory past the limit on a row."""

from collections.abc import Iterator
from typing import TextIO

from reach_cli.core import bounds
from reach_cli.offline.logs.row import BadRow

Line = tuple[int, str | BadRow]


def numbered_lines(stream: TextIO) -> Iterator[Line]:
    limit = bounds.LOG_ROW_BYTES
    number = 0
    while line := stream.readline(limit + 1):
        number += 1
        if len(line) <= limit:
            # Files that were joined with cat have a byte-order mark in the middle.
            yield number, line.removeprefix("\ufeff")
            continue
        while line and not line.endswith("\n"):
            line = stream.readline(limit)
        yield number, BadRow(f"it is longer than the limit of {limit // bounds.MIB} MiB")
