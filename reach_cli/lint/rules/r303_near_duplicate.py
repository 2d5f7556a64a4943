"""Two agents have nearly the same alias or example.

The two differ only in polite words, particles, a plural or a few letters, so which agent gets such
a message is chance.

```yaml
examples: [Where is my refund]           # one agent
examples: [where's the refund please]    # another
```

Keep it under one agent, or add the words that tell the two requests apart.
"""

from collections.abc import Iterator

from reach_cli.config.examples import examples_of
from reach_cli.config.registry import Registry
from reach_cli.core.diagnostic import Severity
from reach_cli.lint.finding import Finding
from reach_cli.lint.near_duplicates import near_duplicates

SEVERITY = Severity.WARNING


def check(registry: Registry) -> Iterator[Finding]:
    examples = examples_of(registry)
    pairs = near_duplicates([each.text for each in examples], [each.team for each in examples])
    unequal = {b: a for a, b in pairs if examples[a].bare != examples[b].bare}
    for second, first in ((examples[b], examples[a]) for b, a in unequal.items()):
        yield Finding(
            f'the {second.kind} "{second.text}" of agent "{second.agent}" is nearly the same '
            f'as "{first.text}" of agent "{first.agent}"',
            second.place,
            "keep it under one agent, or reword one to say how they differ",
            ((first.place, f"under {first.owner}"),),
        )
