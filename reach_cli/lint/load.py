"""How every command gets its registry: free of errors, or not at all."""

from collections.abc import Mapping
from pathlib import Path

from reach_cli.config.project import read_files, read_project
from reach_cli.config.registry import Registry
from reach_cli.core.diagnostic import Diagnostic
from reach_cli.core.errors import Invalid


class InvalidRegistry(Invalid):
    def __init__(self, registry: Registry, diagnostics: list[Diagnostic]) -> None:
        first = diagnostics[0]
        super().__init__(first.message, place=first.place, help="see every problem: reach validate")
        self.registry = registry
        self.diagnostics = diagnostics


def load_registry(config: Path) -> Registry:
    return _accepted(*read_project(config))


def load_files(root: Path, files: Mapping[str, str]) -> Registry:
    return _accepted(*read_files(root, files))


def _accepted(registry: Registry, problems: list[Diagnostic]) -> Registry:
    if problems:
        raise InvalidRegistry(registry, problems)
    return registry
