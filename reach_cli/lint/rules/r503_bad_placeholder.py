"""A tool names an argument that it will not have, or lets one choose the host.

`{name}` in a URL or header is filled from an argument, so that argument must be required, bound
or have a default. A write and its questions also have `{idempotency_key}` and `{source_ref}`.

```yaml
url: "https://{region}.example.com/orders/{order_id}"   # wrong: a model would pick the host
url: "https://api.example.com/{region}/orders/{order_id}"
```
"""

import re
from collections.abc import Iterator

from reach_cli.config.registry import Registry
from reach_cli.config.tool import ACTION_SOURCES, PLACEHOLDER, Http, Question, Tool
from reach_cli.core.diagnostic import Severity
from reach_cli.core.secrets import VARIABLE
from reach_cli.lint.finding import Finding, unknown

SEVERITY = Severity.ERROR

_ORIGIN = re.compile(r"(?:[^/?]*//)?[^/?]*")


def check(registry: Registry) -> Iterator[Finding]:
    for tool in registry.declared_tools:
        if not tool.is_intact("parameters", "bind"):
            continue
        certain, possible = _arguments(tool)
        for at, name in enumerate(tool.identified_by):
            yield from unknown("argument", name, possible, tool.place("identified_by", at))
        for operation in tool.operations:
            if operation.http:
                yield from _placeholders(operation.http, certain, possible)
            if isinstance(operation, Question):
                for at, name in enumerate(operation.arguments or ()):
                    yield from unknown("argument", name, possible, operation.place("arguments", at))


def _arguments(tool: Tool) -> tuple[set[str], set[str]]:
    """Those that every call has, and those that one may have."""
    properties, required = tool.parameters.get("properties"), tool.parameters.get("required")
    properties = properties if isinstance(properties, dict) else {}
    certain = {
        *tool.bind,
        *(ACTION_SOURCES if tool.writes else ()),
        *map(str, required if isinstance(required, list) else ()),
        *(
            name
            for name, part in properties.items()
            if isinstance(part, dict) and "default" in part
        ),
    }
    if paging := tool.paging:
        certain |= {paging.size_parameter or "", paging.parameter * (paging.type == "page")} - {""}
    return certain, certain | properties.keys()


def _placeholders(http: Http, certain: set[str], possible: set[str]) -> Iterator[Finding]:
    origin = _ORIGIN.match(VARIABLE.sub("x", http.url.template))
    if origin and (found := PLACEHOLDER.search(origin[0])):
        yield Finding(
            f"{found[0]} would let an argument choose the host that is called",
            http.place("url"),
            "put it after a / in the path, or declare a tool for each host",
        )
    for text in (http.url, *http.headers.values()):
        for name in PLACEHOLDER.findall(text.template):
            place = text.place or http.place()
            yield from unknown("argument", name, possible, place)
            if name in possible - certain:
                message = f'the request needs "{name}", which is optional'
                yield Finding(message, place, "list it under `required`, or give it a default")
