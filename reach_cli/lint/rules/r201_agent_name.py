"""An agent's name is ill-formed or reserved.

Names appear in logs, URLs and metrics, so a name is one word: letters of any script, digits, `_`
and `-`. `none` means "no agent" in a query log, and `user_proxy` is the default caller.

```yaml
name: Order Agent     # wrong
name: order_agent
```
"""

from collections.abc import Iterator

from reach_cli.config.names import RESERVED_NAMES, agent_name, is_agent_name
from reach_cli.config.registry import Registry
from reach_cli.core.diagnostic import Severity
from reach_cli.lint.finding import Finding

SEVERITY = Severity.ERROR


def check(registry: Registry) -> Iterator[Finding]:
    for agent in registry.declared_agents:
        if not is_agent_name(agent.name):
            fault = "reserved" if agent.name.lower() in RESERVED_NAMES else "not a legal name"
            help = f'use letters, digits, _ and -, such as "{agent_name(agent.name)}"'
            yield Finding(f'"{agent.name}" is {fault}', agent.place("name"), help)
