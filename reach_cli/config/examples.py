"""The texts that a registry teaches the router, each with its place."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import takewhile
from weakref import WeakKeyDictionary

from reach_cli.config.agent import Agent, Capability
from reach_cli.config.declaration import Declaration
from reach_cli.config.registry import Registry
from reach_cli.core.decision import NO_AGENT
from reach_cli.core.place import Place
from reach_cli.core.text import bare

_KINDS = {"examples": "example", "aliases": "alias", "out_of_scope": "out-of-scope text"}


@dataclass(slots=True, eq=False)
class Example:
    """An example, an alias or an out-of-scope text."""

    text: str
    bare: str
    """Under which a copy is found, whatever its case and punctuation."""
    agent: str
    """NO_AGENT for one that is out of scope."""
    team: str
    """The agents of a pool are scored as one, and share this name."""
    holder: Declaration
    field: str
    position: int

    @property
    def place(self) -> Place:
        return self.holder.place(self.field, self.position)

    @property
    def is_alias(self) -> bool:
        return self.field == "aliases"

    @property
    def kind(self) -> str:
        return _KINDS[self.field]

    @property
    def owner(self) -> str:
        if isinstance(self.holder, Capability):
            return f'capability "{self.holder.id}"'
        return f'agent "{self.agent}"'


_examples: WeakKeyDictionary[Registry, list[Example]] = WeakKeyDictionary()


def all_texts(registry: Registry) -> Iterator[Example]:
    """Aliases first, then examples, then what is out of scope."""
    teams = teams_of(registry)
    for agent in registry.declared_agents:
        yield from _texts(agent.name, teams[agent.name], agent, "aliases")
    for agent in registry.declared_agents:
        for holder in with_capabilities(agent):
            yield from _texts(agent.name, teams[agent.name], holder, "examples")
    yield from _texts(NO_AGENT, NO_AGENT, registry.settings.routing, "out_of_scope")


def taught_texts(registry: Registry) -> dict[str, Example]:
    return {example.bare: example for example in all_texts(registry)}


def examples_of(registry: Registry) -> list[Example]:
    """The agents' texts that have wording to compare. Several rules ask, so the answer is kept."""
    if registry not in _examples:
        texts = all_texts(registry)
        _examples[registry] = [it for it in texts if it.bare and it.field != "out_of_scope"]
    return _examples[registry]


def aliases_of(registry: Registry) -> Iterator[Example]:
    return (it for it in takewhile(lambda it: it.is_alias, all_texts(registry)) if it.bare)


def teams_of(registry: Registry) -> Mapping[str, str]:
    """For each agent, one name that it shares with those it is pooled with."""
    teams = {name: {name} for name in registry.agents}
    for owners in registry.owners.values():
        if len(owners) > 1 and all(owner.cost_rank is not None for owner in owners):
            team = set().union(*(teams[owner.name] for owner in owners))
            teams |= dict.fromkeys(team, team)
    return {name: min(team) for name, team in teams.items()}


def with_capabilities(agent: Agent) -> list[Agent | Capability]:
    """Whatever has a description and examples."""
    return [agent, *agent.capabilities]


def count_examples(agent: Agent) -> int:
    return len(agent.aliases) + sum(len(holder.examples) for holder in with_capabilities(agent))


def learns_from_wording(registry: Registry) -> bool:
    return registry.settings.routing.strategy != "rules_only"


def _texts(agent: str, team: str, holder: Declaration, field: str) -> Iterator[Example]:
    for position, text in enumerate(getattr(holder, field)):
        yield Example(text, bare(text), agent, team, holder, field, position)
