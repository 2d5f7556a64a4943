"""An expression reads a key that is not there for it, or a step writes one that it may not.

A step reads `input` and the results of the steps that it needs, directly or through others,
unless `blackboard` leaves it out of the `readers` of a key. Anything else would be null, and a
condition would quietly never hold. In JMESPath a bare word is a key: write text as 'paid', and
true as `` `true` ``.

```yaml
steps:
  - {id: order, tool: query_order}
  - {id: pay, tool: refund, when: order.refundable}   # lacks needs: [order]
```
"""

from collections.abc import Iterator

from reach_cli.config.registry import Registry
from reach_cli.core.diagnostic import Severity
from reach_cli.lint import workflow_checks
from reach_cli.lint.finding import Finding

SEVERITY = Severity.ERROR


def check(registry: Registry) -> Iterator[Finding]:
    for workflow in registry.declared_workflows:
        yield from workflow_checks.blackboard(workflow, registry)
