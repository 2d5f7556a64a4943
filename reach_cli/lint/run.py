"""Runs the rules over whatever could be read of a project."""

from collections.abc import Sequence
from itertools import islice

from reach_cli.config.registry import Registry
from reach_cli.core.diagnostic import Diagnostic, Severity
from reach_cli.lint.catalogue import catalogue, find_rule
from reach_cli.lint.finding import Finding

_MOST_FINDINGS = 2000
"""Of one rule. Nobody reads more, and a generated file may have a million."""


def lint(
    registry: Registry, faults: Sequence[Diagnostic] = (), *, warnings: bool = True
) -> list[Diagnostic]:
    """The `faults` met in reading the files, and what the rules find, in file order."""
    listed = map(find_rule, registry.settings.lint.ignore)
    ignored = {rule.code for rule in listed if rule and rule.ignorable}
    faulty = {fault.place.path: registry.files.get(fault.place.path) for fault in faults}

    def follows_from_a_fault(finding: Finding) -> bool:
        if finding.lacking and finding.place.path in faulty:
            return True
        return finding.sought is not None and any(
            text is None or (path != finding.place.path and finding.sought in text)
            for path, text in faulty.items()
        )

    found = list(faults)
    for rule in catalogue().values():
        wanted = warnings or rule.severity is Severity.ERROR
        if rule.check and wanted and rule.code not in ignored:
            found += [
                Diagnostic(rule.code, rule.severity, it.message, it.place, it.help, it.related)
                for it in islice(rule.check(registry), _MOST_FINDINGS)
                if not follows_from_a_fault(it)
            ]
    # An anchor that is used twice has its faults twice.
    return sorted(dict.fromkeys(found), key=lambda diagnostic: (diagnostic.place, diagnostic.code))
