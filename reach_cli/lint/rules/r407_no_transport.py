"""An agent cannot be called.

Messages can still be routed to it, so `route` and `replay` work, but `serve` fails its turns.
Say how it is called:

```yaml
channels:
  - type: http      # or a2a; or openai, which needs a model and no endpoint
    endpoint: http://127.0.0.1:9001/order
```

An endpoint that is only a path needs `registry.base_url` in `reach.yaml`. An agent whose every
capability runs a workflow needs no transport.
"""

import re
from collections.abc import Iterator

from reach_cli.config.registry import Registry
from reach_cli.config.transport import Endpoint, Transport
from reach_cli.core.diagnostic import Severity
from reach_cli.lint.finding import Finding

SEVERITY = Severity.WARNING


def check(registry: Registry) -> Iterator[Finding]:
    has_base = registry.settings.registry.base_url is not None
    for agent in registry.declared_agents:
        if not agent.is_intact("channels"):
            continue
        if not agent.channels and (
            not agent.capabilities or not all(it.workflow for it in agent.capabilities)
        ):
            yield Finding(
                f'agent "{agent.name}" has no transport, so it cannot be called',
                agent.place("name"),
                "add channels: [{type: http, endpoint: URL}]",
            )
        for transport in agent.channels:
            for endpoint in transport.endpoints or (Endpoint(),):
                yield from _unusable(transport, endpoint, has_base)


def _unusable(transport: Transport, endpoint: Endpoint, has_base: bool) -> Iterator[Finding]:
    url = endpoint.url or transport.endpoint
    if transport.type == "openai" and not (endpoint.model or transport.model):
        message = "this openai transport names no model"
        yield Finding(message, transport.place(), "add `model`")
    if url is None and transport.type != "openai":
        message = "this transport has no endpoint"
        yield Finding(message, transport.place(), "add `endpoint`")
    elif url and re.match(r"[^:$.]*(/|$)", url.template) and not has_base:
        yield Finding(
            "the endpoint is a path, and there is no base URL to put before it",
            url.place or transport.place(),
            "give the whole URL, or set `registry.base_url` in reach.yaml",
            sought="base_url",
        )
