"""The messages that a registry already holds."""

from collections.abc import Iterator
from dataclasses import dataclass

from reach_cli.config.declaration import Declaration
from reach_cli.config.registry import Registry
from reach_cli.core.decision import NO_AGENT
from reach_cli.core.place import Place
from reach_cli.core.text import bare


@dataclass(slots=True)
class Example:
    text: str
    agent: str
    """NO_AGENT for one that is out of scope."""
    declaration: Declaration
    field: str
    index: int

    @property
    def place(self) -> Place:
        return self.declaration.place(self.field, self.index)


def examples_of(registry: Registry) -> Iterator[Example]:
    lists: list[tuple[str, Declaration, str]] = []
    for name, agent in registry.agents.items():
        lists += [(name, capability, "examples") for capability in agent.capabilities]
        lists += [(name, agent, "examples"), (name, agent, "aliases")]
    lists.append((NO_AGENT, registry.settings.routing, "out_of_scope"))
    for owner, declaration, field in lists:
        for index, text in enumerate(getattr(declaration, field)):
            yield Example(text, owner, declaration, field, index)


def taught_texts(registry: Registry) -> dict[str, Example]:
    """By bare text, under which a copy is found whatever its case and punctuation."""
    return {bare(example.text): example for example in examples_of(registry)}
