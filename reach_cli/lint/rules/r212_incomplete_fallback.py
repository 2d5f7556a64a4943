"""The fallback has only one of `action: default_agent` and `agent`.

Neither does anything without the other.

```yaml
routing:
  fallback: {action: default_agent, agent: general_agent}
```
"""

from collections.abc import Iterator

from reach_cli.config.registry import Registry
from reach_cli.core.diagnostic import Severity
from reach_cli.lint.finding import Finding

SEVERITY = Severity.ERROR


def check(registry: Registry) -> Iterator[Finding]:
    fallback = registry.settings.routing.fallback
    if not fallback.is_intact():
        return
    if fallback.action == "default_agent" and not fallback.agent:
        message, help = "the fallback names no agent", "add agent: NAME"
        yield Finding(message, fallback.place("action"), help)
    elif fallback.agent and "action" not in fallback.model_fields_set:
        message, help = "the fallback's agent would never be used", "add action: default_agent"
        yield Finding(message, fallback.place("agent"), help)
