"""The names in a scenario: a misspelt one leaves a script unused, or a count of 0 true for ever."""

from collections.abc import Iterator

from reach_cli.config.registry import Registry
from reach_cli.config.scenario import Scenario
from reach_cli.core.decision import NO_AGENT
from reach_cli.lint.finding import Finding, unknown

UNKNOWN_NAME = "R206"


def unknown_names(scenario: Scenario, registry: Registry) -> Iterator[Finding]:
    agents, tools = registry.agents, registry.tools
    for part in (scenario, *scenario.turns):
        for name in part.agents:
            yield from unknown("agent", name, agents, part.place("agents", name, key=True))
        for name in part.tools:
            yield from unknown("tool", name, tools, part.place("tools", name, key=True))
    for expect in (step.expect for step in scenario.turns):
        if expect.agent not in (None, NO_AGENT):
            yield from unknown("agent", expect.agent, agents, expect.place("agent"))
        if expect.capability:
            place = expect.place("capability")
            yield from unknown("capability", expect.capability, registry.owners, place)
        for name in expect.tool_calls:
            yield from unknown("tool", name, tools, expect.place("tool_calls", name, key=True))
        for name in expect.calls:
            yield from unknown("agent", name, agents, expect.place("calls", name, key=True))
