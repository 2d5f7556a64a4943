"""A capability's id is not `domain.action`.

Callers and handoffs name capabilities exactly, so `order_query` beside `order.query` is a message
that never arrives. Each part is letters, digits, `_` and `-`; there may be more than two.

```yaml
capabilities:
  - order_query     # wrong
  - order.query
```

A team with a convention of its own may list this code under `lint.ignore`.
"""

import re
from collections.abc import Iterator

from reach_cli.config.names import agent_name, capability_id, is_capability_id
from reach_cli.config.registry import Registry
from reach_cli.core.diagnostic import Severity
from reach_cli.lint.finding import Finding

SEVERITY = Severity.ERROR
IGNORABLE = True


def check(registry: Registry) -> Iterator[Finding]:
    for agent in registry.declared_agents:
        for capability in agent.capabilities:
            if not is_capability_id(capability.id):
                yield Finding(
                    f'the capability id "{capability.id}" is not domain.action',
                    capability.place("id"),
                    f'did you mean "{_meant(capability.id, agent.name)}"?',
                )


def _meant(id: str, agent: str) -> str:
    dotted = id if "." in id else re.sub(r"[\W_]+", ".", id.strip(), count=1)
    return capability_id(dotted, agent_name(agent))
