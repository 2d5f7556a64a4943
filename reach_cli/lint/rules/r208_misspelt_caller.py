"""A caller does not exist, and is a letter or two away from one that does.

The caller that was meant would be refused.

```yaml
access_policy:
  allowed_callers: [user_porxy]   # user_proxy
```

If both names are real, give the second a key under `server.api_keys`, or list this code under
`lint.ignore`.
"""

from collections.abc import Iterator

from reach_cli.config.registry import Registry
from reach_cli.core.diagnostic import Severity
from reach_cli.lint.callers import undeclared_callers
from reach_cli.lint.finding import Finding

SEVERITY = Severity.ERROR
IGNORABLE = True


def check(registry: Registry) -> Iterator[Finding]:
    for caller, place, meant in undeclared_callers(registry):
        if meant:
            help = f'did you mean "{meant}"?'
            yield Finding(f'there is no caller "{caller}"', place, help, sought=caller)
