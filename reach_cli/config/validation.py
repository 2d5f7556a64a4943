"""Checks values against a declaration and keeps what is sound, so one run reports every fault."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypeVar, get_origin

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from reach_cli.config.complaints import closest_key, cure_for_key, describe
from reach_cli.config.declaration import Declaration, keys_of
from reach_cli.config.document import BAD_YAML, read_yaml
from reach_cli.config.slips import find_slip, split_lines
from reach_cli.config.values import Fields, Items, locate
from reach_cli.core.diagnostic import Diagnostic, Severity
from reach_cli.core.errors import Invalid
from reach_cli.core.place import Place

UNKNOWN_KEY = "R103"
WRONG_VALUE = "R104"
MISSING_KEY = "R105"

_MOST_LISTED = 100
_MOST_FAULTS = 500

D = TypeVar("D", bound=Declaration)


class InvalidFiles(Invalid):
    """Its message lists every diagnostic, for a terminal and a server's log alike."""

    def __init__(self, diagnostics: list[Diagnostic]) -> None:
        self.diagnostics = diagnostics
        first = diagnostics[0]
        if len(diagnostics) == 1:
            super().__init__(first.message, place=first.place, help=first.help)
            return
        lines = [f"{len(diagnostics)} problems"]
        for each in diagnostics[:_MOST_LISTED]:
            lines.append(f"  {each.place}:{each.place.column}: {each.code} {each.message}")
            lines += [f"    {each.help}"] if each.help else []
        super().__init__("\n".join(lines), help="see each in its place: reach validate")


def read_declarations(kind: type[D], text: str, path: str) -> tuple[list[D], list[Diagnostic]]:
    """The sound part of each document in a file, and every fault."""
    documents, faults = read_yaml(text, path)
    found, more = validate_all(kind, documents, path, text)
    return found, faults + more


def validate_all(
    kind: type[D], documents: Iterable[Any], path: str, text: str
) -> tuple[list[D], list[Diagnostic]]:
    checked = [validate(kind, document, path, text) for document in documents]
    found = [declaration for declaration, _ in checked if declaration is not None]
    return found, [fault for _, faults in checked for fault in faults]


def validate(
    kind: type[D], value: Any, path: str, text: str = ""
) -> tuple[D | None, list[Diagnostic]]:
    """The declaration without its faulty parts, which are taken out of a `value` read from YAML.

    With the file's `text`, a fault that comes from a slip of the keyboard is named as such.
    """
    source = _Source(value, path, text)
    declaration, faults = _attempt(kind, source)
    problems: dict[tuple[Place, str], Diagnostic] = {}
    # A misspelt key is read as what was meant, so its value is checked and nothing seems missing.
    while len(faults) < _MOST_FAULTS and (
        respelt := [problem for fault in faults if (problem := fault.respell())]
    ):
        problems |= {(problem.place, problem.code): problem for problem in respelt}
        declaration, faults = _attempt(kind, source)
    for fault in faults:
        problem = fault.diagnostic()
        # A union complains once for each of its members.
        sameness = problem.message if problem.code == MISSING_KEY else problem.code
        problems.setdefault((problem.place, sameness), problem)
    # What fails from here on follows from what was taken out.
    while 0 < len(faults) < _MOST_FAULTS and _take_out(faults):
        declaration, faults = _attempt(kind, source)
    return declaration, list(problems.values())


@dataclass
class _Source:
    value: Any
    path: str
    text: str
    filled: set[tuple[int, str]] = field(default_factory=set)

    @cached_property
    def lines(self) -> list[str]:
        return split_lines(self.text)


class _Fault:
    def __init__(self, detail: ErrorDetails, source: _Source) -> None:
        self.detail = detail
        self.source = source
        self.steps: list[tuple[Any, Any]] = []
        """Each container and key on the way. A union's tag and a shorthand's key are not there."""
        self.value = source.value
        for step in detail["loc"]:
            in_fields = isinstance(self.value, dict) and step in self.value
            in_items = isinstance(self.value, list) and isinstance(step, int)
            if in_fields or (in_items and int(step) < len(self.value)):
                self.steps.append((self.value, step))
                self.value = self.value[step]
        self.is_unknown_key = detail["type"] == "extra_forbidden"
        self.is_missing = detail["type"] == "missing" and isinstance(detail["loc"][-1], str)
        self.key = str(detail["loc"][-1]) if detail["loc"] else ""

    @property
    def holder(self) -> Any:
        """The mapping that has the unknown key, or lacks the missing one."""
        names_key = self.steps and self.steps[-1][1] == self.key
        return self.steps[-1][0] if names_key else self.value

    @property
    def place(self) -> Place:
        path = tuple(step for _, step in self.steps)
        at_key = self.is_unknown_key or self.is_missing or self.detail["type"] == "value_error"
        at_key = at_key and (self.is_unknown_key or isinstance(self.value, dict))
        return locate(self.source.value, path, key=at_key) or Place(self.source.path)

    @property
    def subject(self) -> str:
        names = [step for _, step in self.steps if isinstance(step, str)]
        if self.is_missing and names[-1:] == [self.key]:
            names.pop()
        if not names:
            return "the file"
        is_item = isinstance(self.steps[-1][1], int)
        return f'this item of "{names[-1]}"' if is_item else f'"{names[-1]}"'

    def respell(self) -> Diagnostic | None:
        holder = self.holder
        if not self.is_unknown_key or not hasattr(holder, "read_as") or self.key not in holder:
            return None
        # Through an anchor one mapping may be read as two kinds, which would rename it for ever.
        if self.key in keys_of(holder.read_as):
            return None
        free = [key for key in keys_of(holder.read_as) if holder.get(key) is None]
        meant = closest_key(self.key, free)
        if meant is None:
            return None
        problem = self._unknown_key(f'did you mean "{meant}"?')
        holder[meant] = holder.pop(self.key)
        return problem

    def diagnostic(self) -> Diagnostic:
        if self.is_missing:
            about = getattr(self._known_keys().get(self.key), "description", None) or ""
            help = f"add it: {about[:1].lower()}{about[1:]}".rstrip(":. ")
            message = f'{self.subject} needs the key "{self.key}"'
            return Diagnostic(MISSING_KEY, Severity.ERROR, message, self.place, help)
        if slip := self._slip():
            return slip
        if self.is_unknown_key:
            return self._unknown_key(self._cure_for_key())
        message, cure = describe(self.detail, self.subject)
        return Diagnostic(WRONG_VALUE, Severity.ERROR, message, self.place, cure)

    def _known_keys(self) -> Any:
        return keys_of(self.holder.read_as) if hasattr(self.holder, "read_as") else {}

    def _unknown_key(self, help: str | None) -> Diagnostic:
        message = f'unknown key "{self.key}"'
        return Diagnostic(UNKNOWN_KEY, Severity.ERROR, message, self.place, help)

    def _cure_for_key(self) -> str | None:
        if not hasattr(self.holder, "read_as"):
            return None
        if meant := closest_key(self.key, self._known_keys()):
            return f'did you mean "{meant}"?'
        outer = [around.read_as for around, _ in self.steps[:-1] if hasattr(around, "read_as")]
        return cure_for_key(self.key, self.holder.read_as, outer)

    def _slip(self) -> Diagnostic | None:
        wrong_shape = self.detail["type"].endswith("_type") and isinstance(self.value, str)
        line = self.place.line
        if not (wrong_shape or self.is_unknown_key) or line > len(self.source.lines):
            return None
        slip = find_slip(self.source.lines[line - 1], self.source.path, line)
        if slip is None:
            return None
        message = f"not valid YAML: {slip.cause}"
        return Diagnostic(BAD_YAML, Severity.ERROR, message, slip.place, slip.cure)

    def fill(self) -> bool:
        """Stand an empty list in for a missing one, which keeps the rest of its declaration."""
        wanted = self._known_keys().get(self.key) if self.is_missing else None
        if wanted is None or get_origin(wanted.annotation) is not tuple:
            return False
        if (id(self.holder), self.key) in self.source.filled:
            return False
        self.source.filled.add((id(self.holder), self.key))
        self.holder[self.key] = []
        return True


def _attempt(kind: type[D], source: _Source) -> tuple[D | None, list[_Fault]]:
    try:
        return kind.model_validate(source.value), []
    except ValidationError as error:
        details = error.errors(include_url=False)[:_MOST_FAULTS]
        return None, [_Fault(detail, source) for detail in details]


def _take_out(faults: list[_Fault]) -> bool:
    """Remove the smallest part around each fault. False when there is nothing to remove."""
    changed = False
    doomed: dict[int, tuple[Fields | Items, set[Any]]] = {}
    for fault in faults:
        for container, step in (*fault.steps, (fault.holder, fault.key)):
            if isinstance(container, Fields):
                container.lost.add(step)
        if fault.fill():
            changed = True
        elif fault.steps and isinstance(fault.steps[-1][0], Fields | Items):
            container, step = fault.steps[-1]
            doomed.setdefault(id(container), (container, set()))[1].add(step)
    for container, steps in doomed.values():
        for step in sorted(steps, reverse=True):
            del container[step]
    return changed or bool(doomed)
