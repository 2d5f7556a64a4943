"""Writes new files into a project, and replaces none unasked."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from reach_cli.core.errors import Conflict
from reach_cli.core.files import write_whole

_LISTED = 5


@dataclass(frozen=True, slots=True)
class Written:
    root: Path
    files: Mapping[str, str]
    notes: Sequence[str]


def refuse_to_replace(root: Path, files: Mapping[str, str], other_cure: str) -> None:
    existing = [name for name in files if os.path.lexists(root / name)]
    if existing:
        listed = ", ".join(existing[:_LISTED])
        more = f" and {len(existing) - _LISTED} more" if len(existing) > _LISTED else ""
        raise Conflict(
            f"nothing was written, because {root} already has {listed}{more}",
            help=f"overwrite with --force, {other_cure}",
        )


def write_files(root: Path, files: Mapping[str, str]) -> None:
    for name, text in files.items():
        write_whole(root / name, text)
