"""Agents that only changed their name."""

from reach_cli.config.agent import Agent
from reach_cli.config.examples import with_capabilities
from reach_cli.config.registry import Registry


def renames_between(base: Registry, head: Registry) -> dict[str, str]:
    """Old name to new. The two must share most of their capabilities and texts."""
    gone = {name: _traits(it) for name, it in base.agents.items() if name not in head.agents}
    come = {name: _traits(it) for name, it in head.agents.items() if name not in base.agents}
    alike = (
        (len(was & now) / len(was | now), old, new)
        for old, was in gone.items()
        for new, now in come.items()
        if not was.isdisjoint(now)
    )
    renames: dict[str, str] = {}
    for share, old, new in sorted(alike, reverse=True):
        if share > 0.5 and old not in renames and new not in renames.values():
            renames[old] = new
    return renames


def _traits(agent: Agent) -> set[str]:
    traits = {capability.id for capability in agent.capabilities} | set(agent.aliases)
    for holder in with_capabilities(agent):
        traits |= {holder.description, *holder.examples}
    return traits - {""}
