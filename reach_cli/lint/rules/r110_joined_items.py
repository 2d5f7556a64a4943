"""Aliases or keywords are parted by Chinese commas, so they are read as one.

YAML parts items with `,` alone, and the joined text would hardly ever match a message.

```yaml
aliases: [查单，订单到哪了]     # one alias
aliases: [查单, 订单到哪了]     # two
aliases: ['你好，在吗']         # one, and meant so
```
"""

import re
from collections.abc import Iterator

from reach_cli.config.declaration import Declaration
from reach_cli.config.registry import Registry
from reach_cli.config.values import Scalar
from reach_cli.core.diagnostic import Severity
from reach_cli.lint.finding import Finding

SEVERITY = Severity.WARNING

_COMMAS = re.compile(r"\s*[，、；]\s*")


def check(registry: Registry) -> Iterator[Finding]:
    lists: list[tuple[Declaration, str]] = [
        *((agent, "aliases") for agent in registry.declared_agents),
        *((rule, "keywords") for rule in registry.settings.routing.rules),
    ]
    for holder, key in lists:
        typed = holder.as_typed.get(key)
        if isinstance(typed, list) and not getattr(typed, "in_brackets", False):
            continue
        for item in typed if isinstance(typed, list) else [typed]:
            if isinstance(item, Scalar) and not item.quoted and _COMMAS.search(item):
                help = f"write [{_COMMAS.sub(', ', item)}], or put it in quotes if it is one"
                yield Finding(f'"{item}" is read as one item', item.place, help)
