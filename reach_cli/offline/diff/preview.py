"""What edited files would do, before they are saved."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from reach_cli.config.project import read_files
from reach_cli.config.registry import Registry
from reach_cli.core.diagnostic import Diagnostic, Severity
from reach_cli.core.secrets import redact
from reach_cli.lint.run import lint
from reach_cli.offline.diff.compare import Diff, build_both, compare
from reach_cli.offline.logs import LogRow


@dataclass(frozen=True, slots=True)
class Preview:
    files: list[str]
    """Those that would change."""
    diagnostics: list[Diagnostic]
    """What `validate` finds that it did not find before."""
    diff: Diff | None
    """Null when there is an error, with which nothing can be saved."""


def preview(
    base: Registry, edited: Mapping[str, str], rows: Sequence[LogRow], model: str | None
) -> Preview:
    head, faults = read_files(base.root, {**base.files, **edited})
    known = set(map(_gist, lint(base)))
    found = [_shown(each) for each in lint(head, faults) if _gist(each) not in known]
    if any(each.severity is Severity.ERROR for each in found):
        return Preview(sorted(edited), found, None)
    return Preview(sorted(edited), found, compare(*build_both(base, head, model), rows))


def _gist(diagnostic: Diagnostic) -> tuple[str, str, str]:
    """Without its line, which an edit above it shifts."""
    return diagnostic.code, diagnostic.place.path, diagnostic.message


def _shown(diagnostic: Diagnostic) -> Diagnostic:
    cure = diagnostic.help and redact(diagnostic.help)
    return replace(diagnostic, message=redact(diagnostic.message), help=cure)
