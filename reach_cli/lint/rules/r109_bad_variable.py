"""A reference to an environment variable is ill-formed.

It would be used as it stands, so a key would be the text `${API-KEY}` itself. A name is letters,
digits and underscores, in braces:

```yaml
api_key: ${API_KEY}
endpoint: ${ORDER_URL:-http://127.0.0.1:9001}   # with a default
```

If a value really holds such signs, list this code under `lint.ignore`.
"""

from collections.abc import Iterator

from reach_cli.config.registry import Registry
from reach_cli.core.diagnostic import Severity
from reach_cli.lint.finding import Finding
from reach_cli.lint.variables import has_bad_variable
from reach_cli.lint.walk import deferred_texts

SEVERITY = Severity.ERROR
IGNORABLE = True


def check(registry: Registry) -> Iterator[Finding]:
    for holder, key, text in deferred_texts(registry):
        # A command's arguments may be a shell's script.
        if key != "command" and has_bad_variable(text):
            yield Finding(
                f'"{key}" does not name its variable as ${{NAME}}',
                text.place or holder.place(key),
                "write ${NAME}, or ${NAME:-default}, with letters, digits and underscores",
            )
