"""The texts that a registry teaches the router, as the wording rules compare them."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from weakref import WeakKeyDictionary

from reach_cli.config.agent import Agent, Capability
from reach_cli.config.registry import Registry
from reach_cli.core.place import Place
from reach_cli.core.text import bare


@dataclass(slots=True, eq=False)
class Example:
    """An example or an alias."""

    text: str
    bare: str
    agent: Agent
    team: str
    """The agents of a pool are scored as one, and share this name."""
    holder: Agent | Capability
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
        return "alias" if self.is_alias else "example"

    @property
    def owner(self) -> str:
        if isinstance(self.holder, Capability):
            return f'capability "{self.holder.id}"'
        return f'agent "{self.agent.name}"'


_examples: WeakKeyDictionary[Registry, list[Example]] = WeakKeyDictionary()


def examples_of(registry: Registry) -> list[Example]:
    """Aliases first, then examples. Several rules ask, so the answer is kept."""
    if registry not in _examples:
        teams = teams_of(registry)
        found = list(aliases_of(registry))
        for agent in registry.declared_agents:
            for holder in with_capabilities(agent):
                found += _texts(agent, teams[agent.name], holder, "examples")
        _examples[registry] = found
    return _examples[registry]


def aliases_of(registry: Registry) -> Iterator[Example]:
    teams = teams_of(registry)
    for agent in registry.declared_agents:
        yield from _texts(agent, teams[agent.name], agent, "aliases")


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


def _texts(agent: Agent, team: str, holder: Agent | Capability, field: str) -> Iterator[Example]:
    for position, text in enumerate(getattr(holder, field)):
        if folded := bare(text):
            yield Example(text, folded, agent, team, holder, field, position)
