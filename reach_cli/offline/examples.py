"""The messages that a registry holds, and the form in which a user's may join them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from reach_cli.config.declaration import Declaration
from reach_cli.config.registry import Registry
from reach_cli.core.decision import NO_AGENT
from reach_cli.core.place import Place
from reach_cli.core.text import bare

_EMAIL = re.compile(r"[A-Za-z0-9._%+-]+@[A-Za-z0-9-]+(\.[A-Za-z0-9-]+)+")
_LONG_NUMBER = re.compile(r"\d(?:[ -]?\d){6,}")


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


def depersonalised(text: str) -> str:
    """Examples go into version control, and the digits of a phone number teach nothing."""
    text = _EMAIL.sub("name@example.com", text)
    return _LONG_NUMBER.sub(lambda number: re.sub(r"\d", "0", number[0]), text)
