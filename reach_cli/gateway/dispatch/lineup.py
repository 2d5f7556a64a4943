"""Who may answer a request, in the order in which they are tried."""

from collections.abc import Callable, Iterator

from reach_cli.config.agent import Agent
from reach_cli.config.registry import Registry
from reach_cli.core.decision import Candidate, Decision, Via
from reach_cli.core.reply import AgentRequest
from reach_cli.gateway.dispatch.complexity import complexity

LOAD_WEIGHT = 0.1


def least_loaded(
    registry: Registry, decision: Decision, load: Callable[[Agent], float]
) -> Candidate | None:
    """The load term of `strategy: weighted`. It chooses only among agents sure enough to route."""
    threshold = registry.settings.routing.semantic.threshold

    def sure(candidate: Candidate) -> bool:
        own = registry.agents[candidate.agent].threshold
        return candidate.confidence >= (threshold if own is None else own)

    def score(candidate: Candidate) -> float:
        free = 1 - load(registry.agents[candidate.agent])
        return (1 - LOAD_WEIGHT) * candidate.confidence + LOAD_WEIGHT * free

    return max(filter(sure, decision.candidates), key=score, default=None)


def lineup(
    registry: Registry, agent: Agent, request: AgentRequest, via: Via | None
) -> Iterator[Agent]:
    """The agent or its pool, then their backups, then the backups' backups."""
    waiting = [agent] if agent.cost_rank is None else _pool(registry, agent, request, via)
    seen = {member.name for member in waiting}
    for member in waiting:
        yield member
        backup = registry.agents.get(member.backup or "")
        if backup and backup.name not in seen and backup.access_policy.allows(request.caller):
            seen.add(backup.name)
            waiting.append(backup)


def _pool(registry: Registry, agent: Agent, request: AgentRequest, via: Via | None) -> list[Agent]:
    if via is Via.AGENT:
        return [agent]
    owned = [capability.id for capability in agent.capabilities]
    needed = [request.capability] if request.capability in owned else owned
    owners = [registry.owners[capability] for capability in needed if capability]
    members = [
        member
        for member in (owners[0] if owners else ())
        if all(any(owner is member for owner in group) for group in owners)
        and (member is agent or member.access_policy.allows(request.caller))
    ] or [agent]
    routing = registry.settings.routing
    if len(members) > 1 and complexity(request) > routing.high_cost_when_over:
        members.reverse()
    named_by_rule = via is Via.RULE and any(rule.agent == agent.name for rule in routing.rules)
    if named_by_rule or via is Via.SESSION:
        members.sort(key=lambda member: member is not agent)
    return members
