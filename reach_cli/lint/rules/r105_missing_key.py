"""A required key is absent or empty.

An agent needs only these two:

```yaml
name: order_agent
capabilities: [order.query]
```
"""

from reach_cli.core.diagnostic import Severity

SEVERITY = Severity.ERROR
