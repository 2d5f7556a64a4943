"""Steps of a workflow need each other, so none of them could start.

A workflow has no loops. Take one step out of the `needs` of another.

```yaml
steps:
  - {id: check, tool: query_order, needs: [pay]}
  - {id: pay, tool: refund, needs: [check]}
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
        yield from workflow_checks.cycles(workflow, registry)
