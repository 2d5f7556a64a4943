"""Ranks the agents for a scored text, in the light of its session and its caller."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from reach_cli.config.agent import Agent
from reach_cli.config.registry import Registry
from reach_cli.core.decision import Candidate, Conversation, RoutingContext

if TYPE_CHECKING:
    from reach_cli.routing.scores import Scores
    from reach_cli.routing.semantic.corpus import Corpus

# In a session, the odds of its agent are multiplied by this.
_LOYALTY = 4.0
# A text that asks for nothing in particular continues the session, with these odds.
_FOLLOW_UP = 2.0
# From the first score to the second, a text turns from a follow-up into a request for nobody.
_ELSEWHERE = (0.4, 0.7)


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
        routing = registry.settings.routing
        self._weights = routing.weights if routing.strategy == "weighted" else None

    def rank(self, scores: "Scores", context: RoutingContext) -> list[Contender]:
        """Best first, with those that the caller may not use."""
        current = self._agents.get(context.conversation.agent or "")
        if current and not current.access_policy.allows(context.caller):
            current = None
        by_name: dict[str, Contender] = {}
        for column, probability, strength in scores.leaders():
            pool, capability = self._columns[column]
            agent, allowed = _speaker(pool, current, context.caller)
            if known := by_name.get(agent.name):
                known.confidence += probability
            else:
                by_name[agent.name] = Contender(agent, capability, probability, strength, allowed)
        if current:
            self._favour(current, by_name, scores, context.conversation)
        if (weights := self._weights) is None:
            return sorted(by_name.values(), key=lambda each: -each.confidence)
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
        self, agent: Agent, by_name: dict[str, Contender], scores: "Scores", before: Conversation
    ) -> None:
        elsewhere, against = scores.objections()
        if against >= 0 and any(member is agent for member in self._corpus.owners[against]):
            return
        nobody = max(1 - sum(each.confidence for each in by_name.values()), 0)
        low, high = _ELSEWHERE
        refused = nobody * min(max((elsewhere - low) / (high - low), 0), 1)
        own = by_name.setdefault(agent.name, Contender(agent, None, 0, 0, allowed=True))
        own.carried = own.confidence < 0.5
        if own.confidence < nobody:
            known = any(capability.id == before.capability for capability in agent.capabilities)
            own.capability = before.capability if known else None
        own.confidence = _LOYALTY * own.confidence + _FOLLOW_UP * (nobody - refused)
        total = sum(each.confidence for each in by_name.values()) + _LOYALTY * refused
        for each in by_name.values():
            each.confidence /= total


def _speaker(pool: tuple[Agent, ...], current: Agent | None, caller: str) -> tuple[Agent, bool]:
    """Who stands for a pool, and whether the caller may use it."""
    if current and any(agent is current for agent in pool):
        return current, True
    for agent in pool:
        if agent.access_policy.allows(caller):
            return agent, True
    return pool[0], False
