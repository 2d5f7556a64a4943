"""A rule names a capability that does not exist, or that its agent does not own.

Ids are matched exactly. A rule needs only one of `agent` and `capability`.

```yaml
routing:
  rules:
    - {keywords: [查单], capability: order_query}   # order.query
```
"""

from collections.abc import Iterator

from reach_cli.config.registry import Registry
from reach_cli.core.diagnostic import Severity
from reach_cli.lint.finding import Finding, unknown

SEVERITY = Severity.ERROR


def check(registry: Registry) -> Iterator[Finding]:
    for rule in registry.settings.routing.rules:
        if rule.capability is None:
            continue
        owners = [owner.name for owner in registry.owners.get(rule.capability, ())]
        if not owners:
            place = rule.place("capability")
            yield from unknown("capability", rule.capability, registry.owners, place)
        elif rule.agent in registry.agents and rule.agent not in owners:
            yield Finding(
                f'agent "{rule.agent}" does not own "{rule.capability}"',
                rule.place("capability"),
                f'it belongs to "{owners[0]}": correct one of the two, or leave `agent` out',
                sought=rule.capability,
            )
