"""A tool's description holds an internal address or a secret.

Descriptions and parameter schemas are sent to the model, and a user can get a model to repeat
them. Use a plain name there; the address belongs in `http.url` and the key in `headers`.

```yaml
description: Query orders at http://10.0.3.7:8080 with token=8f3kq0z1x7m2   # wrong
description: Look up one order's status.
```
"""

import ipaddress
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from reach_cli.config.registry import Registry
from reach_cli.core.diagnostic import Severity
from reach_cli.lint.finding import Finding

SEVERITY = Severity.WARNING

_ADDRESS = re.compile(r"(?<![\w.])\d{1,3}(?:\.\d{1,3}){3}(?!\.?\d)", re.ASCII)
_INTERNAL_HOST = re.compile(
    r"\blocalhost\b|[a-z0-9]\.(?:internal|intranet|intra|local|localdomain|lan|corp|svc|consul)\b"
    r"|\b(?:internal|intranet|corp)[.-][\w.-]{0,80}\.[a-z]{2,}|\bhttps?://[\w-]+(?:[:/\s]|$)"
    r"|\b(?:postgres(?:ql)?|mysql|redis|mongodb|amqp|jdbc:\w+)://|\[f[cde][0-9a-f]{2}:"
    r"|\b[a-z][\w-]{0,60}(?:\.[\w-]{1,60}){1,6}:\d{4,5}\b",
    re.ASCII | re.IGNORECASE,
)
_SECRET = re.compile(
    r"\b(?:sk|pk|rk)[-_](?=[\w-]{0,80}\d)[\w-]{12}|\b(?:ghp|gho|github_pat|whsec)_\w{12}"
    r"|\bxox[abp]-[\w-]{10}|\b(?:AKIA|LTAI)\w{12}|\beyJ[\w-]{10,200}\.[\w-]{10}|PRIVATE KEY-----"
    r"|://[^/\s:@]{1,80}:[^/\s@]{1,80}@|\bbearer (?=[\w.-]{0,80}\d)[\w.-]{12}"
    r"|(?:api[ _-]?key|secret|token|passw(?:or)?d|密码|密钥|令牌)\s{0,3}(?:[:=：是为]|is )\s{0,3}"
    r"[\"']?(?=[!-~]{0,80}\d)[!-~]{6}",
    re.ASCII | re.IGNORECASE,
)


def check(registry: Registry) -> Iterator[Finding]:
    for tool in registry.declared_tools:
        shown = {"description": tool.description, "parameters": tool.parameters}
        for path, text in _texts(shown):
            if leak := "a secret" if _SECRET.search(text) else _internal(text):
                yield Finding(
                    f'what the model reads of tool "{tool.name}" holds {leak}',
                    tool.place(*path),
                    "take it out" + ", and replace the secret" * (leak == "a secret"),
                )


def _texts(value: Any, path: tuple[str | int, ...] = ()) -> Iterator[tuple[tuple[Any, ...], str]]:
    if isinstance(value, str):
        yield path, value
    elif isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _texts(item, (*path, key))


def _internal(text: str) -> str | None:
    for written in _ADDRESS.findall(text):
        with suppress(ValueError):
            if not ipaddress.ip_address(written).is_global:
                return "an internal address"
    return "an internal host" if _INTERNAL_HOST.search(text) else None
