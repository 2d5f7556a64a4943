"""Declarations on their way into new files, whatever they were made from."""

from collections.abc import Container, Iterable
from dataclasses import dataclass, field
from itertools import count
from typing import Any

from reach_cli.config.writing import to_yaml
from reach_cli.core.text import bare


@dataclass
class CapabilityDraft:
    description: str = ""
    examples: list[str] = field(default_factory=list)


@dataclass
class AgentDraft:
    name: str
    comment: str
    description: str = ""
    version: str = ""
    capabilities: dict[str, CapabilityDraft] = field(default_factory=dict)
    examples: list[str] = field(default_factory=list)
    transport: dict[str, Any] | None = None

    def capability(self, id: str) -> CapabilityDraft:
        return self.capabilities.setdefault(id, CapabilityDraft())

    def to_yaml(self) -> str:
        capabilities = [
            _filled(id=id, description=_tidy(each.description), examples=distinct(each.examples))
            for id, each in self.capabilities.items()
        ]
        fields = _filled(
            name=self.name,
            version=literal(self.version),
            description=_tidy(self.description),
            channels=[self.transport] if self.transport else None,
            capabilities=[each if len(each) > 1 else each["id"] for each in capabilities],
            examples=distinct(self.examples),
        )
        return to_yaml(fields, self.comment)


@dataclass
class ToolDraft:
    name: str
    comment: str
    fields: dict[str, Any]

    def to_yaml(self) -> str:
        return to_yaml({"name": self.name, **self.fields}, self.comment)


@dataclass
class Drafts:
    agents: list[AgentDraft] = field(default_factory=list)
    tools: list[ToolDraft] = field(default_factory=list)
    out_of_scope: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    """What was left out, and what is left to do."""


def distinct(texts: Iterable[str]) -> list[str]:
    """Each text once, on one line, as it was first written."""
    first: dict[str, str] = {}
    for text in map(_tidy, texts):
        first.setdefault(bare(text), text)
    return [text for text in first.values() if text]


def unused(name: str, taken: Container[str]) -> str:
    """`taken` is in lower case, as some file systems compare names."""
    numbered = (f"{name}_{number}" if number > 1 else name for number in count(1))
    return next(each for each in numbered if each.casefold() not in taken)


def literal(text: str) -> str:
    """A stranger's text must not read the environment, which holds our secrets."""
    return text.replace("${", "%24{")


def _tidy(text: str) -> str:
    return " ".join(text.split())


def _filled(**fields: Any) -> dict[str, Any]:
    return {key: value for key, value in fields.items() if value}
