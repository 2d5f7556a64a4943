"""Runs the rules over whatever could be read of a project."""

from collections.abc import Sequence
from itertools import islice

from reach_cli.config.discovery import SCENARIOS
from reach_cli.config.registry import Registry
from reach_cli.core.diagnostic import Diagnostic, Severity
from reach_cli.lint.catalogue import catalogue, find_rule
from reach_cli.lint.finding import Finding

_MOST_FINDINGS = 2000
"""Of one rule. Nobody reads more, and a generated file may have a million."""


def lint(
    registry: Registry,
    faults: Sequence[Diagnostic] = (),
    strays: Sequence[tuple[str, Finding]] = (),
    *,
    warnings: bool = True,
) -> list[Diagnostic]:
    """The `faults` met in reading the files, and what the rules find, in file order.

    `strays` are errors found outside the rules, each with its code.
    """
    listed = map(find_rule, registry.settings.lint.ignore)
    ignored = {rule.code for rule in listed if rule and rule.ignorable}
    # A scenario declares nothing, so its faults excuse nothing.
    paths = (fault.place.path for fault in faults)
    faulty = {it: registry.files.get(it) for it in paths if not it.startswith(f"{SCENARIOS}/")}

    def follows_from_a_fault(finding: Finding) -> bool:
        if finding.lacking and finding.place.path in faulty:
            return True
        return finding.sought is not None and any(
            text is None or (path != finding.place.path and finding.sought in text)
            for path, text in faulty.items()
        )

    findings = [(code, Severity.ERROR, it) for code, it in strays]
    for rule in catalogue().values():
        wanted = warnings or rule.severity is Severity.ERROR
        if rule.check and wanted and rule.code not in ignored:
            first = islice(rule.check(registry), _MOST_FINDINGS)
            findings += [(rule.code, rule.severity, it) for it in first]
    found = list(faults) + [
        Diagnostic(code, severity, it.message, it.place, it.help, it.related)
        for code, severity, it in findings
        if not follows_from_a_fault(it)
    ]
    # An anchor that is used twice has its faults twice.
    return sorted(dict.fromkeys(found), key=lambda diagnostic: (diagnostic.place, diagnostic.code))
