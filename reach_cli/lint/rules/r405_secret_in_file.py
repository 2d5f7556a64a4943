"""A secret is written in the file.

Whoever can read the repository, or its history, has it. Read it from the environment, and replace
a secret that was ever committed.

```yaml
api_key: sk-1234567890abcdef     # wrong
api_key: ${ORDER_API_KEY}
```

Passwords and tokens within a URL count too, as does the default in `${NAME:-default}`.
"""

import re
from collections.abc import Iterator

from reach_cli.config.registry import Registry
from reach_cli.core.diagnostic import Severity
from reach_cli.core.secrets import VARIABLE, Secret
from reach_cli.lint.finding import Finding
from reach_cli.lint.variables import has_bad_variable
from reach_cli.lint.walk import deferred_texts

SEVERITY = Severity.WARNING

_SECRET_NAME = re.compile(r"auth|key|secret|token|passw|cookie|credential|signature", re.IGNORECASE)
_IN_URL = re.compile(
    r"://[^/\s:@]*:[^/\s@\0]+@|[?&](?:\w*[_-])?(?:(?:api)?key|secret|token|password|sig)=[^&\0{]{6}",
    re.IGNORECASE,
)


def check(registry: Registry) -> Iterator[Finding]:
    for holder, key, text in deferred_texts(registry):
        if has_bad_variable(text):
            continue
        written = VARIABLE.sub(lambda match: match[2] or "\0", text.template)
        if _IN_URL.search(written) or (
            isinstance(text, Secret) and _is_secret(written, key, key in type(holder).model_fields)
        ):
            variable = re.sub(r"\W", "_", "api_key" if key == "key" else key).upper()
            yield Finding(
                f'"{key}" holds a secret that is written in the file',
                text.place or holder.place(key),
                f'read it from the environment, as "${{{variable}}}", and replace the secret',
            )


def _is_secret(written: str, key: str, is_field: bool) -> bool:
    if not written or "\0" in written:
        return False
    if is_field:
        return not key.endswith("url") or "://" not in written or key.startswith("webhook")
    # Headers and environments hold plain values too, and `{name}` is a tool's argument.
    return _SECRET_NAME.search(key) is not None and "{" not in written
