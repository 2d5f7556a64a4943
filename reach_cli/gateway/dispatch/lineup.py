"""Who may answer a request, in the order in which they are tried."""

from collections.abc import Callable, Iterator

from reach_cli.config.agent import Agent
from reach_cli.config.registry import Registry
from reach_cli.core.decision import Decision, Via
from reach_cli.core.reply import AgentRequest
from reach_cli.gateway.dispatch.complexity import complexity
from reach_cli.routing import reasons

Load = Callable[[Registry, Agent], float]
"""The share of an agent's slots that are in use."""


def lineup(
    registry: Registry, agent: Agent, request: AgentRequest, decision: Decision | None, load: Load
) -> Iterator[Agent]:
    """The agent or its pool, then their backups, then the backups' backups.

    `decision` is the one that chose `agent`, and None after a handoff.
    """
    alone = agent.cost_rank is None or (decision and decision.via is Via.AGENT)
    waiting = [agent] if alone else _ranked(registry, agent, request, decision, load)
    seen = {member.name for member in waiting}
    for member in waiting:
        yield member
        backup = registry.agents.get(member.backup or "")
        if backup and backup.name not in seen and backup.access_policy.allows(request.caller):
            seen.add(backup.name)
            waiting.append(backup)


def _ranked(
    registry: Registry, agent: Agent, request: AgentRequest, decision: Decision | None, load: Load
) -> list[Agent]:
    routing, members = registry.settings.routing, _pool(registry, agent, request)
    if decision and _names_the_member(registry, decision):
        return sorted(members, key=lambda member: member is not agent)
    if members[1:] and complexity(request) > routing.high_cost_when_over:
        return members[::-1]
    # In a session, the router names the member that has been answering.
    current = agent if decision and decision.via is Via.SESSION else None
    if routing.strategy != "weighted":
        return sorted(members, key=lambda member: member is not current)
    weights = routing.weights
    return sorted(
        members,
        key=lambda each: weights.load * load(registry, each) - weights.affinity * (each is current),
    )


def _pool(registry: Registry, agent: Agent, request: AgentRequest) -> list[Agent]:
    """Cheapest first. With no capability decided, those who can do all that the agent can."""
    owned = [capability.id for capability in agent.capabilities]
    needed = [capability for capability in owned if capability == request.capability] or owned
    owners = [registry.owners[capability] for capability in needed] or [(agent,)]
    return [
        member
        for member in owners[0]
        if all(any(owner is member for owner in group) for group in owners)
        and (member is agent or member.access_policy.allows(request.caller))
    ]


def _names_the_member(registry: Registry, decision: Decision) -> bool:
    if decision.via is Via.RULE:
        return any(rule.agent == decision.matched_agent for rule in registry.settings.routing.rules)
    return decision.reason == reasons.ANSWER
