"""Two agents have the same example.

The router is taught both answers, so this message and those like it are routed with low confidence
or refused. Case, punctuation, spaces and Traditional characters are ignored, and an alias counts as
an example. Keep it under one agent, or reword one to say how the two differ.
"""

from collections.abc import Iterator

from reach_cli.config.examples import examples_of
from reach_cli.config.registry import Registry
from reach_cli.core.diagnostic import Severity
from reach_cli.lint.finding import Finding, repeats

SEVERITY = Severity.WARNING


def check(registry: Registry) -> Iterator[Finding]:
    for second, first in repeats(examples_of(registry), lambda example: example.bare):
        if second.team != first.team and not second.is_alias:
            yield Finding(
                f'agents "{first.agent}" and "{second.agent}" claim the same example '
                f'"{second.text}"',
                second.place,
                "keep it under one agent, or reword one to say how they differ",
                ((first.place, f"also under {first.owner}"),),
            )
