"""A tool cannot be called, or a model has nothing to choose it by.

A tool needs `http` or `mcp`. One that an `openai` agent uses needs a description, and that agent's
write tools are kept from its model while actions are off.

```yaml
description: Refund one order.
http: {method: POST, url: "https://shop.example.com/refunds"}
```
"""

from collections.abc import Iterator

from reach_cli.config.registry import Registry
from reach_cli.core.diagnostic import Severity
from reach_cli.lint.finding import Finding

SEVERITY = Severity.WARNING


def check(registry: Registry) -> Iterator[Finding]:
    of_models = {
        name
        for agent in registry.declared_agents
        if any(way.type == "openai" for way in agent.channels)
        for name in agent.tools
    }
    for tool in registry.declared_tools:
        faults = []
        if tool.endpoint is None:
            faults.append(("cannot be called", "add `http` or `mcp`"))
        if tool.name in of_models and not tool.description:
            faults.append(("has no description for its model", "say in a sentence what it does"))
        if tool.name in of_models and tool.writes and not registry.settings.actions.enabled:
            cure = "set `actions.enabled` in reach.yaml, or `behavior: read_only` if it only reads"
            faults.append(("writes, so no model is offered it while actions are off", cure))
        for fault, cure in faults:
            yield Finding(f'tool "{tool.name}" {fault}', tool.place("name"), cure, lacking=True)
