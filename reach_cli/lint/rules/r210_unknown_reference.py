"""An agent names a tool or a workflow that does not exist.

They are declared in `tools/` and `workflows/`, beside `reach.yaml`. What counts is the `name` in
the file, not the name of the file.
"""

from collections.abc import Iterator

from reach_cli.config.registry import Registry
from reach_cli.core.diagnostic import Severity
from reach_cli.lint.finding import Finding, unknown

SEVERITY = Severity.ERROR


def check(registry: Registry) -> Iterator[Finding]:
    for agent in registry.declared_agents:
        for position, tool in enumerate(agent.tools):
            yield from unknown("tool", tool, registry.tools, agent.place("tools", position))
        for capability in agent.capabilities:
            if capability.workflow is not None:
                place = capability.place("workflow")
                yield from unknown("workflow", capability.workflow, registry.workflows, place)
