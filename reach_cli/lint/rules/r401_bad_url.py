"""A URL is ill-formed.

It needs `http://` or `https://`, a host, and no spaces. An agent's endpoint may instead be a path,
which is put after `registry.base_url`.

```yaml
endpoint: localhost:9001/order           # wrong
endpoint: http://localhost:9001/order
```

A URL is checked as far as it is written out: variables are read only when it is used.
"""

import re
from collections.abc import Iterator
from urllib.parse import urlsplit

from reach_cli.config.cluster import State
from reach_cli.config.registry import Registry
from reach_cli.config.transport import Endpoint, Transport
from reach_cli.core.diagnostic import Severity
from reach_cli.core.secrets import VARIABLE
from reach_cli.lint.finding import Finding
from reach_cli.lint.walk import deferred_texts

SEVERITY = Severity.ERROR

_URL_KEY = re.compile(r"url|endpoint|api_base|\w+_url")
_WEB = ("http", "https")


def check(registry: Registry) -> Iterator[Finding]:
    for holder, key, text in deferred_texts(registry):
        if not _URL_KEY.fullmatch(key) or key not in type(holder).model_fields:
            continue
        url = VARIABLE.sub(lambda match: match[2] or match[0], text.template).strip()
        # The store's URLs have their own schemes and forms.
        if "$" in url or isinstance(holder, State):
            continue
        if fault := _fault(url, may_be_path=isinstance(holder, Transport | Endpoint)):
            yield Finding(
                f'"{key}" is not a usable URL: {fault}',
                text.place or holder.place(key),
                "write it as http://host:port/path, or https://...",
            )


def _fault(url: str, may_be_path: bool) -> str | None:
    if re.search(r"[\s\\]", url):
        return "it holds a space or a backslash"
    if re.search("[：／。]", url.partition("?")[0]):
        return "it holds full-width punctuation"
    try:
        parts = urlsplit(url)
        _ = parts.port
    except ValueError:
        return "its host or port is ill-formed"
    if parts.scheme in _WEB:
        return None if parts.hostname else "it has no host"
    if "://" in url:
        return f'its scheme is "{parts.scheme}"'
    # A first part such as example.com or localhost:9001 was meant as a host.
    is_path = url and not re.match(r"//|https?\b|localhost\b|[^/]*[.:]", url.removeprefix("./"))
    return None if may_be_path and is_path else "it does not start with http:// or https://"
