"""An agent lists no capability.

Nothing can ask for it by capability or hand a message on to it, and its decisions name none.
Add at least one, such as `order.query`.
"""

from collections.abc import Iterator

from reach_cli.config.registry import Registry
from reach_cli.core.diagnostic import Severity
from reach_cli.lint.finding import Finding

SEVERITY = Severity.WARNING


def check(registry: Registry) -> Iterator[Finding]:
    for agent in registry.declared_agents:
        if not agent.capabilities and agent.is_intact("capabilities"):
            message = f'agent "{agent.name}" has no capability'
            help = "list what it does, as domain.action"
            yield Finding(message, agent.place("capabilities", key=True), help)
