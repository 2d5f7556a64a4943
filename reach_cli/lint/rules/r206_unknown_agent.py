"""A rule, the fallback or a `backup` names an agent that does not exist.

Messages sent there would have nowhere to go. Correct the name, or add the agent's file. In a
scenario, an unknown agent, capability or tool has this code.

```yaml
routing:
  rules:
    - {keywords: [invoice], agent: biling_agent}   # billing_agent
```
"""

from collections.abc import Iterator

from reach_cli.config.registry import Registry
from reach_cli.config.routing import Fallback, Rule
from reach_cli.core.diagnostic import Severity
from reach_cli.lint.finding import Finding, unknown

SEVERITY = Severity.ERROR


def check(registry: Registry) -> Iterator[Finding]:
    routing = registry.settings.routing
    holders: list[Rule | Fallback] = [*routing.rules, routing.fallback]
    for holder in holders:
        if holder.agent:
            yield from unknown("agent", holder.agent, registry.agents, holder.place("agent"))
    for agent in registry.declared_agents:
        if agent.backup:
            yield from unknown("agent", agent.backup, registry.agents, agent.place("backup"))
