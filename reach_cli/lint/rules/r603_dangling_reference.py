"""A workflow names a step, agent, capability, tool or event source that does not exist.

Correct the name, or declare the thing. Event sources stand under `events:` in reach.yaml, and
one that a step waits for needs a `key`.

```yaml
steps:
  - {id: order, tool: query_order}
  - {id: pay, tool: refund, needs: [oder]}   # order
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
        yield from workflow_checks.dangling(workflow, registry)
