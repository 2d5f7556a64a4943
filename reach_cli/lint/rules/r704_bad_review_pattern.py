"""One of `human.review_patterns` is not a regular expression that reach can run.

Patterns are RE2, as in routing rules; see R403. Write them in single quotes.

```yaml
human:
  review_patterns: ['(will|shall) (be )?refund', '(保证|一定).{0,10}退款']
```
"""

from collections.abc import Iterator

from reach_cli.config.registry import Registry
from reach_cli.core.diagnostic import Severity
from reach_cli.lint.finding import Finding
from reach_cli.lint.routing_rules import pattern_fault

SEVERITY = Severity.ERROR


def check(registry: Registry) -> Iterator[Finding]:
    human = registry.settings.human
    for number, pattern in enumerate(human.review_patterns):
        if fault := pattern_fault(pattern):
            place, help = human.place("review_patterns", number), "see: reach explain R403"
            yield Finding(f"the pattern is not valid: {fault}", place, help)
