"""Checks values against a declaration and keeps what is sound, so one run reports every fault."""

from typing import Any, TypeVar

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from reach_cli.config.declaration import Declaration
from reach_cli.config.document import locate
from reach_cli.core.diagnostic import Diagnostic, Severity
from reach_cli.core.place import Place

UNKNOWN_KEY = "R103"
WRONG_VALUE = "R104"

D = TypeVar("D", bound=Declaration)


def validate(kind: type[D], value: Any, path: str) -> tuple[D | None, list[Diagnostic]]:
    try:
        return kind.model_validate(value), []
    except ValidationError as error:
        return None, [_diagnostic(detail, value, path) for detail in error.errors()]


def _diagnostic(detail: ErrorDetails, value: Any, path: str) -> Diagnostic:
    unknown = detail["type"] == "extra_forbidden"
    place = locate(value, detail["loc"], key=unknown) or Place(path)
    name = ".".join(map(str, detail["loc"]))
    if unknown:
        return Diagnostic(UNKNOWN_KEY, Severity.ERROR, f'unknown key "{name}"', place)
    return Diagnostic(WRONG_VALUE, Severity.ERROR, f"{name}: {detail['msg']}", place)
