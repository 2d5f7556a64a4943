"""A tool does not say whose data it may touch.

If a model fills in who the customer is, a user can talk it into asking for somebody else's order.
`bind` fills that argument from the turn instead, and the model never sees it.

```yaml
bind: {customer_id: user_id}
# or, where every user may see the same, as with a product search:
public: true
```

The sources are `user_id`, `tenant`, `session_id`, `caller`, `channel` and `metadata.KEY`. A write
may also bind `idempotency_key` and `source_ref`, which say nothing of the user.
"""

from collections.abc import Iterator

from reach_cli.config.registry import Registry
from reach_cli.config.tool import ACTION_SOURCES, METADATA_SOURCE, TURN_SOURCES
from reach_cli.core.diagnostic import Severity
from reach_cli.core.errors import did_you_mean
from reach_cli.lint.finding import Finding

SEVERITY = Severity.ERROR


def check(registry: Registry) -> Iterator[Finding]:
    for tool in registry.declared_tools:
        sources = (*TURN_SOURCES, *(ACTION_SOURCES if tool.writes else ()))
        for name, source in tool.bind.items():
            if source not in sources and not source.startswith(METADATA_SOURCE):
                yield Finding(
                    f'"{name}" cannot be bound to "{source}"',
                    tool.place("bind", name),
                    did_you_mean(source, sources) or f"use {', '.join(sources)} or metadata.KEY",
                )
        if not tool.public and set(tool.bind.values()) <= set(ACTION_SOURCES):
            yield Finding(
                f'tool "{tool.name}" does not say whose data it may touch',
                tool.place("name"),
                "add `bind: {customer_id: user_id}`, or `public: true` if it is nobody's",
                lacking=True,
            )
