"""A capability is listed twice, by agents that are no pool.

A capability has one owner, so that asking for it reaches one agent. Agents that really do the same
work, such as a small and a large model, form a pool when every one states a `cost_rank`:

```yaml
name: faq_small
cost_rank: 1
capabilities: [faq.answer]
---
name: faq_large
cost_rank: 2
capabilities: [faq.answer]
```
"""

from collections.abc import Iterator

from reach_cli.config.registry import Registry
from reach_cli.core.diagnostic import Severity
from reach_cli.lint.finding import Finding, repeats

SEVERITY = Severity.ERROR


def check(registry: Registry) -> Iterator[Finding]:
    claims = [(agent, each) for agent in registry.declared_agents for each in agent.capabilities]
    for (_, second), (_, first) in repeats(claims, lambda claim: (id(claim[0]), claim[1].id)):
        yield Finding(
            f'the capability "{second.id}" is listed twice',
            second.place("id"),
            "merge the two",
            ((first.place("id"), "first here"),),
        )
    for (agent, second), (owner, first) in repeats(claims, lambda claim: claim[1].id):
        unranked = [each.name for each in (owner, agent) if each.cost_rank is None]
        # A whole agent that stands twice has its own finding.
        if unranked and agent.name != owner.name:
            yield Finding(
                f'agents "{owner.name}" and "{agent.name}" both own "{second.id}"',
                second.place("id"),
                f"keep it under one, or make a pool: give {' and '.join(unranked)} a cost_rank",
                ((first.place("id"), "also here"),),
            )
