"""`allowed_callers` has nothing after it.

That usually means that its last entry was removed or commented out, and reading it as absent would
open the agent or tool to everyone. Say which you mean:

```yaml
allowed_callers: []      # nobody
allowed_callers: ["*"]   # everyone, as when the key is left out
```
"""

from collections.abc import Iterator

from reach_cli.config.registry import Registry
from reach_cli.core.diagnostic import Severity
from reach_cli.lint.finding import Finding

SEVERITY = Severity.ERROR


def check(registry: Registry) -> Iterator[Finding]:
    policies = (agent.access_policy for agent in registry.declared_agents)
    for holder in (*policies, *registry.declared_tools):
        if holder.as_typed.get("allowed_callers", "absent") is None:
            yield Finding(
                '"allowed_callers" is blank, which could mean everyone or nobody',
                holder.place("allowed_callers", key=True),
                "write [] for nobody, or remove the key for everyone",
            )
