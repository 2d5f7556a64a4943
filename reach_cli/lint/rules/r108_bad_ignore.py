"""`lint.ignore` lists a code that does not exist, or one that cannot be ignored.

Every warning can be ignored. Of the errors, only those that reach can run with can be;
their pages say so.

```yaml
lint:
  ignore: [R306, R307]
```
"""

from collections.abc import Iterator

from reach_cli.config.registry import Registry
from reach_cli.core.diagnostic import Severity
from reach_cli.lint.catalogue import find_rule
from reach_cli.lint.finding import Finding

SEVERITY = Severity.WARNING


def check(registry: Registry) -> Iterator[Finding]:
    settings = registry.settings.lint
    for position, code in enumerate(settings.ignore):
        rule, place = find_rule(code), settings.place("ignore", position)
        if rule is None:
            help = "list the codes with: reach explain"
            yield Finding(f'there is no rule "{code}"', place, help)
        elif not rule.ignorable:
            yield Finding(f"{code} cannot be ignored", place, "reach cannot run with that fault")
