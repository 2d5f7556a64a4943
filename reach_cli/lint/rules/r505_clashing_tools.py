"""Two tools of one agent have the same name to a model.

OpenAI's API takes 64 letters, digits, `_` and `-` in a name, so other characters become `_` and
the rest is cut. Rename one; `title` holds the words that users see, in any language.

```yaml
tools: [orders.get, orders_get]
```
"""

from collections.abc import Iterator
from operator import attrgetter

from reach_cli.config.registry import Registry
from reach_cli.core.diagnostic import Severity
from reach_cli.lint.finding import Finding, repeats

SEVERITY = Severity.ERROR


def check(registry: Registry) -> Iterator[Finding]:
    for agent in registry.declared_agents:
        if not any(way.type == "openai" for way in agent.channels):
            continue
        tools = [registry.tools[name] for name in agent.tools if name in registry.tools]
        for tool, first in repeats(tools, attrgetter("function_name")):
            yield Finding(
                f'the model of agent "{agent.name}" would know both "{first.name}" and '
                f'"{tool.name}" as "{tool.function_name}"',
                tool.place("name"),
                "rename one, using English letters, digits and _",
                ((first.place("name"), "the other"),),
            )
