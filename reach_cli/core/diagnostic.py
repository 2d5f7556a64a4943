"""One finding about a project's files."""

from dataclasses import dataclass
from enum import StrEnum

from reach_cli.core.place import Place


class Severity(StrEnum):
    ERROR = "error"
    WARNING = "warning"


@dataclass(frozen=True, slots=True)
class Diagnostic:
    code: str
    severity: Severity
    message: str
    place: Place
    help: str | None = None
    related: tuple[tuple[Place, str], ...] = ()
    """Other places involved, each with a label."""
