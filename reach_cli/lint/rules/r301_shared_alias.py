"""Two agents have the same alias.

A message equal to an alias goes straight to its agent, with full confidence, so an alias can have
only one. Case, punctuation, spaces and Traditional characters do not tell two aliases apart.
The agents of a pool may share theirs.

Keep it under one agent. This code may be listed under `lint.ignore`.
"""

from collections.abc import Iterator

from reach_cli.config.examples import aliases_of
from reach_cli.config.registry import Registry
from reach_cli.core.diagnostic import Severity
from reach_cli.lint.finding import Finding, repeats

SEVERITY = Severity.ERROR
IGNORABLE = True


def check(registry: Registry) -> Iterator[Finding]:
    for second, first in repeats(aliases_of(registry), lambda alias: alias.bare):
        if second.team != first.team:
            yield Finding(
                f'agents "{first.agent}" and "{second.agent}" have the same alias "{second.text}"',
                second.place,
                "keep it under one agent",
                ((first.place, f"also under {first.owner}"),),
            )
