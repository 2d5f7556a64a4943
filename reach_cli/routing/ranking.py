"""Ranks the agents for a scored text, in the light of its session and its caller."""

from dataclasses import dataclass
from operator import attrgetter
from typing import TYPE_CHECKING

from reach_cli.config.agent import Agent
from reach_cli.config.registry import Registry
from reach_cli.core.decision import Candidate, Conversation, RoutingContext
from reach_cli.routing.scores import IS_CHATTER, Scores

if TYPE_CHECKING:
    from reach_cli.routing.semantic.corpus import Corpus

# In a session, the odds of its agent are multiplied by this.
_LOYALTY = 4.0
# Chatter does not move a session to the agent that claims it.
_CHATTER_DISCOUNT = 0.1
_CONFIDENCE = attrgetter("confidence")


@dataclass(slots=True)
class Contender:
    agent: Agent
    capability: str | None
    confidence: float
    strength: float
    """The raw score of its best capability."""
    allowed: bool
    carried: bool = False
    """Whether it owes its place to the session."""

    def candidate(self) -> Candidate:
        return Candidate(self.agent.name, self.capability, round(self.confidence, 4))


class Ranking:
    def __init__(self, registry: Registry, corpus: "Corpus") -> None:
        self._agents = registry.agents
        self._corpus = corpus
        self._columns = [(corpus.owners[owner], name) for owner, name in corpus.columns]
        self._open_to_all = all(len(pool) == 1 for pool in corpus.owners) and all(
            agent.access_policy.allowed_callers is None for agent in self._agents.values()
        )
        routing = registry.settings.routing
        self._weights = routing.weights if routing.strategy == "weighted" else None

    def rank(self, scores: Scores, context: RoutingContext) -> list[Contender]:
        """Best first, with those that the caller may not use."""
        current = self._agents.get(context.conversation.agent or "")
        if current and not current.access_policy.allows(context.caller):
            current = None
        by_name: dict[str, Contender] = {}
        for column, probability, strength in scores.leaders():
            pool, capability = self._columns[column]
            agent, allowed = (
                (pool[0], True) if self._open_to_all else _speaker(pool, current, context.caller)
            )
            if known := by_name.get(agent.name):
                known.confidence += probability
            else:
                by_name[agent.name] = Contender(agent, capability, probability, strength, allowed)
        if current:
            self._favour(current, by_name, scores, context.conversation)
        if (weights := self._weights) is None:
            return sorted(by_name.values(), key=_CONFIDENCE, reverse=True)
        # Load is the same for all here. The gateway, which knows it, applies it within a pool.
        return sorted(
            by_name.values(),
            key=lambda each: (
                -weights.intent * each.confidence
                - weights.capability * min(max(each.strength, 0), 1)
                - weights.affinity * (each.agent is current)
            ),
        )

    def _favour(
        self, agent: Agent, by_name: dict[str, Contender], scores: Scores, before: Conversation
    ) -> None:
        follow_up_odds, elsewhere, landmark = scores.hints
        if landmark >= 0 and any(member is agent for member in self._corpus.owners[landmark]):
            return
        if landmark == IS_CHATTER:
            for each in by_name.values():
                each.confidence *= _CHATTER_DISCOUNT
        nobody = max(1 - sum(each.confidence for each in by_name.values()), 0)
        own = by_name.setdefault(agent.name, Contender(agent, None, 0, 0, allowed=True))
        own.carried = own.confidence < 0.5
        if own.confidence < nobody:
            known = any(capability.id == before.capability for capability in agent.capabilities)
            own.capability = before.capability if known else None
        own.confidence = _LOYALTY * own.confidence + follow_up_odds * nobody * (1 - elsewhere)
        total = sum(each.confidence for each in by_name.values()) + _LOYALTY * nobody * elsewhere
        best = max(by_name.values(), key=_CONFIDENCE)
        alone = best.confidence
        for each in by_name.values():
            each.confidence /= total
        # A change of topic that beats the session is not then refused on account of it.
        if best is not own:
            best.confidence = max(best.confidence, alone)


def _speaker(pool: tuple[Agent, ...], current: Agent | None, caller: str) -> tuple[Agent, bool]:
    """Who stands for a pool, and whether the caller may use it."""
    if current and any(agent is current for agent in pool):
        return current, True
    for agent in pool:
        if agent.access_policy.allows(caller):
            return agent, True
    return pool[0], False
