"""Rows to label, and their labels, as rows of a log."""

from collections.abc import Sequence
from pathlib import Path

import orjson

from reach_cli.core.files import replacing
from reach_cli.offline.logs.delimited import csv_writer
from reach_cli.offline.logs.row import CONTEXT_COLUMNS
from reach_cli.offline.review.review import Item

LABELS_FILE = Path(".reach/labels.jsonl")
_SUGGESTIONS = 3


def write_sheet(path: Path, items: Sequence[Item]) -> None:
    """The labels are left empty: a suggestion that nobody looked at must not become one."""
    contexts = [item.row.cells() for item in items]
    used = [name for name in CONTEXT_COLUMNS if any(name in context for context in contexts)]
    suggestions = [f"suggestion_{number + 1}" for number in range(_SUGGESTIONS)]
    with replacing(path) as draft, draft.open("w", encoding="utf-8", newline="") as stream:
        write = csv_writer(stream)
        write(["query", "expected_agent", "expected_capability", *suggestions, "why", "row", *used])
        for item, context in zip(items, contexts, strict=True):
            offered = [each.capability or each.agent for each in item.candidates]
            offered = (offered + [""] * _SUGGESTIONS)[:_SUGGESTIONS]
            cells = (context.get(name, "") for name in used)
            rest = [
                cell if isinstance(cell, str) else orjson.dumps(cell).decode() for cell in cells
            ]
            write([item.row.query, "", "", *offered, item.why, item.row.place, *rest])
