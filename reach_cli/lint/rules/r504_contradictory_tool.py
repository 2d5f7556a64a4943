"""A tool's settings do not go with its `behavior`.

A `read_only` tool runs at once, unrecorded and unapproved, and is repeated after a timeout. So it
may not have a write's settings, nor use PUT, PATCH or DELETE. A write cannot be paged.

```yaml
behavior: read_only
approval: required    # wrong: nobody would be asked. Write `behavior: write`.
```

A tool that states no `behavior` is a write.
"""

from collections.abc import Iterator

from reach_cli.config.registry import Registry
from reach_cli.core.diagnostic import Severity
from reach_cli.lint.finding import Finding

SEVERITY = Severity.ERROR


def check(registry: Registry) -> Iterator[Finding]:
    for tool in registry.declared_tools:
        if not tool.is_intact("behavior"):
            continue
        if tool.writes and tool.paging:
            message = f'tool "{tool.name}" is a write, and a write cannot be paged'
            yield Finding(message, tool.place("paging", key=True), "write `behavior: read_only`")
        asks = "approval" in tool.model_fields_set and tool.approval == "required"
        stated = {"approval": asks, "precheck": tool.precheck, "status_lookup": tool.status_lookup}
        for key in (key for key, value in stated.items() if value and not tool.writes):
            yield Finding(
                f'tool "{tool.name}" is read-only, so `{key}` would do nothing',
                tool.place(key, key=True),
                "remove it, or write `behavior: write`",
            )
        for operation in tool.operations:
            http, may_write = operation.http, operation is tool and tool.writes
            if http and http.method in ("PUT", "PATCH", "DELETE") and not may_write:
                yield Finding(
                    f"{http.method} changes things, and this request must change nothing",
                    http.place("method"),
                    "use GET or POST; a change needs a tool with `behavior: write`",
                )
