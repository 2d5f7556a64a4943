"""A tool step leaves out an argument that its tool requires, or gives one that is bound.

The step would fail in every run. An argument under the tool's `bind` is filled from the turn.

```yaml
steps:
  - id: order
    tool: query_order
    arguments: {order_id: "{{ input.order_id }}"}
```
"""

from collections.abc import Iterator

from reach_cli.config.registry import Registry
from reach_cli.core.diagnostic import Severity
from reach_cli.core.errors import did_you_mean
from reach_cli.lint.finding import Finding

SEVERITY = Severity.ERROR


def check(registry: Registry) -> Iterator[Finding]:
    for step in (step for workflow in registry.declared_workflows for step in workflow.steps):
        tool = registry.tools.get(step.tool or "")
        if tool is None or not step.is_intact("arguments"):
            continue
        properties, required = (tool.parameters.get(key) for key in ("properties", "required"))
        for name in required if isinstance(required, list) else ():
            schema = properties.get(name) if isinstance(properties, dict) else None
            has_default = isinstance(schema, dict) and "default" in schema
            if name not in step.arguments and name not in tool.bind and not has_default:
                near = next((a for a in step.arguments if did_you_mean(a, [name])), None)
                yield Finding(
                    f'step "{step.id}" gives tool "{tool.name}" no "{name}"',
                    step.place("arguments" if step.arguments else "tool"),
                    f'did you mean "{name}" by "{near}"?' if near else "add it to `arguments`",
                )
        for name in sorted(step.arguments.keys() & tool.bind.keys()):
            yield Finding(
                f'"{name}" is bound to `{tool.bind[name]}`, so a step cannot give it',
                step.place("arguments", name, key=True),
                "leave it out",
            )
