"""A text is an agent's example, and also in its `excludes` or in `routing.out_of_scope`.

The router is taught both that the agent should get it and that it should not. Remove one.
An agent may well exclude another agent's example.
"""

from collections.abc import Iterator

from reach_cli.config.declaration import Declaration
from reach_cli.config.examples import examples_of
from reach_cli.config.registry import Registry
from reach_cli.core.diagnostic import Severity
from reach_cli.core.text import bare
from reach_cli.lint.finding import Finding

SEVERITY = Severity.WARNING


def check(registry: Registry) -> Iterator[Finding]:
    routing = registry.settings.routing
    denials: dict[tuple[str | None, str], tuple[Declaration, str, int]] = {}
    for position, text in enumerate(routing.out_of_scope):
        denials[None, bare(text)] = routing, "out_of_scope", position
    for agent in registry.declared_agents:
        for position, text in enumerate(agent.excludes):
            denials[agent.name, bare(text)] = agent, "excludes", position
    for example in examples_of(registry) if denials else ():
        denial = denials.get((example.agent, example.bare)) or denials.get((None, example.bare))
        if denial:
            holder, key, position = denial
            yield Finding(
                f'"{example.text}" is an {example.kind} of agent "{example.agent}", '
                f"and also in `{key}`",
                example.place,
                "remove one of the two",
                ((holder.place(key, position), "ruled out here"),),
            )
