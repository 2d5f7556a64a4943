"""The threshold was chosen for another model.

`reach replay --write` records the model beside the threshold, as `threshold_model`. Another model
is sure of other messages, so the precision that was measured no longer holds. Choose again:

```console
reach replay LOG --write
```
"""

from collections.abc import Iterator

from reach_cli.config.examples import learns_from_wording
from reach_cli.config.registry import Registry
from reach_cli.core.diagnostic import Severity
from reach_cli.lint.finding import Finding

SEVERITY = Severity.WARNING


def check(registry: Registry) -> Iterator[Finding]:
    semantic = registry.settings.routing.semantic
    before, now = semantic.threshold_model, semantic.embedding_model
    if before and before.lower() != now.lower() and learns_from_wording(registry):
        yield Finding(
            f'the threshold was chosen for the model "{before}", but the model is "{now}"',
            semantic.place("threshold"),
            "choose it again: reach replay LOG --write",
            ((semantic.place("threshold_model"), "recorded here"),),
        )
