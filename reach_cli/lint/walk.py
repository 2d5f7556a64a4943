"""Visits the declarations of a registry, however deep they lie."""

from collections.abc import Iterator
from functools import cache
from typing import Any, TypeVar, get_args

from reach_cli.config.declaration import Declaration
from reach_cli.config.registry import Registry
from reach_cli.core.secrets import Deferred

T = TypeVar("T")
D = TypeVar("D", bound=Declaration)


def declarations(registry: Registry, kind: type[D]) -> Iterator[D]:
    """Every declaration of a kind, in reach.yaml and in every other file."""
    for top in _tops(registry):
        if isinstance(top, kind):
            yield top
        yield from (value for _, _, value in _values(top, kind))


def deferred_texts(registry: Registry) -> Iterator[tuple[Declaration, str, Deferred]]:
    """Every URL, secret and the like, with the declaration and the key that hold it."""
    for top in _tops(registry):
        yield from _values(top, Deferred)


def _tops(registry: Registry) -> tuple[Declaration, ...]:
    return (
        registry.settings,
        *registry.declared_agents,
        *registry.declared_tools,
        *registry.declared_workflows,
    )


def _values(holder: Declaration, kind: type[T]) -> Iterator[tuple[Declaration, str, T]]:
    for name in _nesting_fields(type(holder)):
        field = getattr(holder, name)
        entries = field.items() if isinstance(field, dict) else ((name, field),)
        for key, entry in entries:
            for value in entry if isinstance(entry, tuple | list) else (entry,):
                if isinstance(value, kind):
                    yield holder, key, value
                if isinstance(value, Declaration):
                    yield from _values(value, kind)


@cache
def _nesting_fields(kind: type[Declaration]) -> tuple[str, ...]:
    """Leaves out the fields of plain text, where nearly all of a registry's values are."""
    return tuple(name for name, field in kind.model_fields.items() if _leads(field.annotation))


def _leads(annotation: Any) -> bool:
    if isinstance(annotation, type) and issubclass(annotation, Declaration | Deferred):
        return True
    return any(map(_leads, get_args(annotation)))
