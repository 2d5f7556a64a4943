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
    summary: str
    page: str
    """Markdown, below the summary."""
    check: Callable[[Registry], Iterable[Finding]] | None
    """None for the faults that reading a file reports."""


@cache
def catalogue() -> Mapping[str, LintRule]:
    found = (_rule(module.name) for module in pkgutil.iter_modules(rules.__path__))
    return {rule.code: rule for rule in found}


def _rule(module_name: str) -> LintRule:
    module = import_module(f"{rules.__name__}.{module_name}")
    code, _, name = module_name.partition("_")
    summary, _, page = (module.__doc__ or "").strip().partition("\n")
    check = getattr(module, "check", None)
    return LintRule(
        code.upper(), name.replace("_", "-"), module.SEVERITY, summary, page.strip(), check
    )
