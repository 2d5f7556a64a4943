"""Two agents, tools or workflows have the same name.

Only one of them could be reached. Names that differ in letter case alone count as the same.
To send part of the traffic to a new version of an agent, give one agent weighted `endpoints`.
"""

from collections.abc import Iterator, Sequence

from reach_cli.config.agent import Agent
from reach_cli.config.registry import Registry
from reach_cli.config.tool import Tool
from reach_cli.config.workflow import Workflow
from reach_cli.core.diagnostic import Severity
from reach_cli.lint.finding import Finding, repeats

SEVERITY = Severity.ERROR


def check(registry: Registry) -> Iterator[Finding]:
    kinds: dict[str, Sequence[Agent | Tool | Workflow]] = {
        "agents": registry.declared_agents,
        "tools": registry.declared_tools,
        "workflows": registry.declared_workflows,
    }
    for kind, declared in kinds.items():
        for second, first in repeats(declared, lambda each: each.name.casefold()):
            yield Finding(
                f'two {kind} are named "{second.name}"',
                second.place("name"),
                "rename one, or remove the file if it is a copy",
                ((first.place("name"), "first here"),),
            )
