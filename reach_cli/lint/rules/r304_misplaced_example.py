"""The other examples would send this one to another agent.

Several of that agent's examples are close to it, and none of its own agent's is. Often it was
pasted into the wrong file, and it then draws that agent's messages away.

If it is where it belongs, it is a hard case: add another example like it. The check compares
wording alone and loads no model.
"""

from collections.abc import Iterator

from reach_cli.config.examples import examples_of, learns_from_wording
from reach_cli.config.registry import Registry
from reach_cli.core.diagnostic import Severity
from reach_cli.lint.finding import Finding
from reach_cli.lint.near_duplicates import near_duplicates

SEVERITY = Severity.WARNING


def check(registry: Registry) -> Iterator[Finding]:
    if len(registry.agents) < 2 or not learns_from_wording(registry):
        return
    from reach_cli.routing.leave_one_out import misplaced

    examples = examples_of(registry)
    found = misplaced([each.text for each in examples], [each.team for each in examples])
    for example, nearest in ((examples[it.index], examples[it.nearest]) for it in found):
        # An alias goes to its agent whatever the rest say, and a copy has its own finding.
        is_copy = any(near_duplicates([example.text, nearest.text], [example.team, nearest.team]))
        if not example.is_alias and not is_copy:
            yield Finding(
                f'the other examples would send "{example.text}" to agent '
                f'"{nearest.agent}", not to "{example.agent}"',
                example.place,
                "move it there; or, if it belongs here, add another like it",
                ((nearest.place, f"the closest, under {nearest.owner}"),),
            )
