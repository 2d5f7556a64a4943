"""An endpoint's weight is negative, or all of them are zero.

Weights are shares and need not add up to 100. An endpoint with weight 0 gets no sessions.

```yaml
channels:
  - endpoints:
      - {url: 'http://order-v1:8001', weight: 90}
      - {url: 'http://order-v2:8002', weight: 10}
```
"""

from collections.abc import Iterator

from reach_cli.config.registry import Registry
from reach_cli.core.diagnostic import Severity
from reach_cli.lint.finding import Finding

SEVERITY = Severity.ERROR


def check(registry: Registry) -> Iterator[Finding]:
    for transport in (each for agent in registry.declared_agents for each in agent.channels):
        for endpoint in transport.endpoints:
            if endpoint.weight < 0:
                message = f"the weight {endpoint.weight:g} is negative"
                yield Finding(message, endpoint.place("weight"), "use 0 to send it nothing")
        weights = {endpoint.weight for endpoint in transport.endpoints}
        if weights == {0} and transport.is_intact("endpoints"):
            yield Finding(
                "every weight is 0, so no endpoint would be called",
                transport.endpoints[0].place("weight"),
                "give at least one a weight above 0",
            )
