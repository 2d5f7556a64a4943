"""How every command gets its registry: free of errors, or not at all."""

from collections.abc import Mapping
from pathlib import Path

from reach_cli.config.project import read_files, read_project
from reach_cli.config.registry import Registry
from reach_cli.config.validation import InvalidFiles
from reach_cli.core.diagnostic import Diagnostic
from reach_cli.lint.run import lint

__all__ = ["InvalidFiles", "InvalidRegistry", "load_files", "load_registry"]


class InvalidRegistry(InvalidFiles):
    def __init__(self, registry: Registry, diagnostics: list[Diagnostic]) -> None:
        super().__init__(diagnostics)
        self.registry = registry


def load_registry(config: Path) -> Registry:
    return _accepted(*read_project(config))


def load_files(root: Path, files: Mapping[str, str]) -> Registry:
    return _accepted(*read_files(root, files))


def _accepted(registry: Registry, faults: list[Diagnostic]) -> Registry:
    if errors := lint(registry, faults, warnings=False):
        raise InvalidRegistry(registry, errors)
    return registry
