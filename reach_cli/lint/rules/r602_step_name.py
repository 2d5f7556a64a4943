"""A workflow has no steps, two with one id, or one that would overwrite `input`.

The id is how `needs`, expressions and `reach workflow retry` name a step. Rename it. Steps that
are meant to write the same blackboard key say so with `writes`.

```yaml
steps:
  - {id: order, tool: query_order}
  - {id: order_again, tool: query_order, needs: [order], writes: order}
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
        yield from workflow_checks.step_names(workflow, registry)
