"""An agent does not say what it does not handle.

Misroutes happen between neighbours, and a boundary clause counts against the agent for the topics
that it names. End the description with one, or list messages under `excludes`.

```yaml
description: Looks up orders and tracks parcels. Does not handle refunds or coupons.
description: 处理订单查询、物流跟踪。不处理退款和优惠券。
```

An agent with 50 examples or more is not reported: they draw its boundary.
"""

from collections.abc import Iterator

from reach_cli.config.examples import count_examples, learns_from_wording
from reach_cli.config.registry import Registry
from reach_cli.core.diagnostic import Severity
from reach_cli.core.text import is_chinese
from reach_cli.lint.finding import Finding
from reach_cli.routing.descriptions import split_description

SEVERITY = Severity.WARNING

_EXAMPLES_THAT_DRAW_IT = 50


def check(registry: Registry) -> Iterator[Finding]:
    if not learns_from_wording(registry):
        return
    for agent in registry.declared_agents:
        if agent.excludes or count_examples(agent) >= _EXAMPLES_THAT_DRAW_IT:
            continue
        if (
            agent.is_intact("description", "excludes")
            and not split_description(agent.description).excludes
        ):
            lack = "boundary clause" if agent.description else "description, and so no boundary"
            clause = "不处理……" if is_chinese(agent.description) else "Does not handle ..."
            yield Finding(
                f'agent "{agent.name}" has no {lack}',
                agent.place("description" if agent.description else "name"),
                f'end its description with "{clause}", naming its neighbours\' topics',
            )
