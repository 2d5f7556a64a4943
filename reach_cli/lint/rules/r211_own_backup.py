"""An agent is its own backup.

A backup answers while the agent is down, so it must be another agent. Two agents may back each
other up.
"""

from collections.abc import Iterator

from reach_cli.config.registry import Registry
from reach_cli.core.diagnostic import Severity
from reach_cli.lint.finding import Finding

SEVERITY = Severity.ERROR


def check(registry: Registry) -> Iterator[Finding]:
    for agent in registry.declared_agents:
        if agent.backup == agent.name:
            help = "name another agent, or give a fixed reply with `on_failure`"
            yield Finding(f'agent "{agent.name}" is its own backup', agent.place("backup"), help)
