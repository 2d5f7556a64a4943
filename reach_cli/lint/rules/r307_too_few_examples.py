"""An agent has fewer than five examples, or a capability has nothing to be learnt from.

The router works from a description alone, but users do not write as descriptions do. About ten
examples for each capability, in every language that you serve, is a good start. Aliases count.
`reach learn` adds examples from a labelled log.
"""

from collections import Counter
from collections.abc import Iterator

from reach_cli.config.examples import count_examples, learns_from_wording, teams_of
from reach_cli.config.registry import Registry
from reach_cli.core.diagnostic import Severity
from reach_cli.lint.finding import Finding

SEVERITY = Severity.WARNING

_FEWEST = 5


def check(registry: Registry) -> Iterator[Finding]:
    if not learns_from_wording(registry):
        return
    teams = teams_of(registry)
    counts: Counter[str] = Counter()
    for agent in registry.declared_agents:
        counts[teams[agent.name]] += count_examples(agent)
    taught = {
        capability.id
        for agent in registry.declared_agents
        for capability in agent.capabilities
        if capability.examples or capability.description or agent.examples or agent.aliases
    }
    help = "add about ten for each capability, as users would write them"
    for agent in registry.declared_agents:
        if not agent.is_intact("capabilities", "aliases", "examples"):
            continue
        if (count := counts[teams[agent.name]]) < _FEWEST:
            message = f'agent "{agent.name}" has too few examples: {count or "none"}'
            yield Finding(message, agent.place("name"), help)
            continue
        for capability in agent.capabilities:
            if capability.id not in taught:
                message = f'the capability "{capability.id}" has no examples and no description'
                yield Finding(message, capability.place("id"), help)
