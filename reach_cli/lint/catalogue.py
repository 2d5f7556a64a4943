"""Every rule, found by listing the `rules` package."""

import pkgutil
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cache
from importlib import import_module

from reach_cli.config.registry import Registry
from reach_cli.core.diagnostic import Severity
from reach_cli.lint import rules
from reach_cli.lint.finding import Finding


@dataclass(frozen=True, slots=True)
class LintRule:
    code: str
    name: str
    severity: Severity
    ignorable: bool
    summary: str
    page: str
    """Markdown, below the summary."""
    check: Callable[[Registry], Iterable[Finding]] | None
    """None for the faults that reading a file reports."""


@cache
def catalogue() -> Mapping[str, LintRule]:
    found = (_rule(module.name) for module in pkgutil.iter_modules(rules.__path__))
    return {rule.code: rule for rule in found}


def find_rule(code_or_name: str) -> LintRule | None:
    named = (rule for rule in catalogue().values() if rule.name == code_or_name.lower())
    return catalogue().get(code_or_name.upper()) or next(named, None)


def _rule(module_name: str) -> LintRule:
    module = import_module(f"{rules.__name__}.{module_name}")
    code, _, name = module_name.partition("_")
    summary, _, page = (module.__doc__ or "").strip().partition("\n")
    check = getattr(module, "check", None)
    ignorable = getattr(module, "IGNORABLE", module.SEVERITY is Severity.WARNING)
    return LintRule(
        code.upper(),
        name.replace("_", "-"),
        module.SEVERITY,
        ignorable,
        summary,
        page.strip(),
        check,
    )
