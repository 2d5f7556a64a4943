"""The stages before the semantic model. A hit is final and has confidence 1."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from reach_cli.config.agent import Agent
from reach_cli.config.declaration import Declaration
from reach_cli.config.registry import Registry
from reach_cli.config.routing import Rule
from reach_cli.core.decision import Candidate, Decision, RoutingContext, Via
from reach_cli.core.errors import NotFound, did_you_mean
from reach_cli.core.place import Place
from reach_cli.core.text import bare
from reach_cli.routing import reasons
from reach_cli.routing.picks import picked
from reach_cli.routing.rules import RuleBook
from reach_cli.routing.texts import for_rules


@dataclass(slots=True)
class Hit:
    agents: Sequence[Agent]
    """More than one for a pool, cheapest first."""
    capability: str | None
    via: Via
    reason: str
    source: tuple[Declaration, tuple[str | int, ...]] | None = None
    _decisions: dict[str, Decision] = field(default_factory=dict)

    @property
    def place(self) -> Place | None:
        return self.source[0].place(*self.source[1]) if self.source else None

    def decision(self, caller: str) -> Decision:
        for agent in self.agents:
            if agent.access_policy.allows(caller):
                return self._decisions.get(agent.name) or self._decision_for(agent.name)
        return Decision(None, None, 0.0, Via.FALLBACK, reason=reasons.FORBIDDEN)

    def _decision_for(self, name: str) -> Decision:
        candidates = (Candidate(name, self.capability, 1.0),)
        decision = Decision(name, self.capability, 1.0, self.via, candidates, (), self.reason)
        return self._decisions.setdefault(name, decision)


class Shortcuts:
    def __init__(self, registry: Registry) -> None:
        self._registry = registry
        self.rules = RuleBook(registry.settings.routing.rules)
        self._rule_hits: dict[int, Hit] = {}
        self._aliases: dict[str, Hit] = {}
        for agent in sorted(registry.agents.values(), key=lambda agent: agent.cost_rank or 0):
            for index, alias in enumerate(agent.aliases):
                hit = Hit((), None, Via.ALIAS, reasons.ALIAS, (agent, ("aliases", index)))
                hit = self._aliases.setdefault(bare(for_rules(alias)), hit)
                hit.agents = (*hit.agents, agent)
        self._aliases.pop("", None)

    def hit(self, text: str, context: RoutingContext) -> Hit | None:
        if context.capability or context.agent:
            return self._by_name(context.agent, context.capability)
        folded = for_rules(text)
        return (
            self._picked_suggestion(folded, context)
            or self.by_wording(folded, context)
            or self._awaited_answer(context)
        )

    def by_wording(self, folded: str, context: RoutingContext) -> Hit | None:
        if rule := next(self.rules.matches(folded, context), None):
            return self._rule_hits.get(id(rule)) or self._rule_hit(rule)
        return self._aliases.get(bare(folded)) if self._aliases else None

    def _by_name(self, name: str | None, capability: str | None) -> Hit:
        agents, owners = self._registry.agents, self._registry.owners
        if capability and capability not in owners:
            raise NotFound(
                f'no agent has the capability "{capability}"', help=did_you_mean(capability, owners)
            )
        if name and name not in agents:
            raise NotFound(f'there is no agent "{name}"', help=did_you_mean(name, agents))
        if name and capability and all(agent.name != name for agent in owners[capability]):
            raise NotFound(
                f'the agent "{name}" does not have the capability "{capability}"',
                help=f'it belongs to "{owners[capability][0].name}"; name only one of the two',
            )
        via = Via.CAPABILITY if capability else Via.AGENT
        return Hit(self._targets(name, capability), capability or None, via, reasons.ASKED_BY_NAME)

    def _picked_suggestion(self, folded: str, context: RoutingContext) -> Hit | None:
        suggestions = context.conversation.suggestions
        choice = picked(folded, suggestions) if suggestions else None
        return (
            self._from_session(choice.agent, choice.capability, reasons.PICKED) if choice else None
        )

    def _awaited_answer(self, context: RoutingContext) -> Hit | None:
        conversation = context.conversation
        if not conversation.asked_question or conversation.agent is None:
            return None
        return self._from_session(conversation.agent, conversation.capability, reasons.ANSWER)

    def _from_session(self, name: str, capability: str | None, reason: str) -> Hit | None:
        """A session may be older than the registry, and name what it no longer has."""
        agent = self._registry.agents.get(name)
        if agent is None:
            return None
        known = any(each.id == capability for each in agent.capabilities)
        return Hit((agent,), capability if known else None, Via.SESSION, reason)

    def _rule_hit(self, rule: Rule) -> Hit:
        reason = f'rule "{rule.name}"' if rule.name else f"rule at {rule.place()}"
        agents = self._targets(rule.agent, rule.capability)
        hit = self._rule_hits[id(rule)] = Hit(agents, rule.capability, Via.RULE, reason, (rule, ()))
        return hit

    def _targets(self, name: str | None, capability: str | None) -> Sequence[Agent]:
        if name:
            return (self._registry.agents[name],)
        return self._registry.owners.get(capability or "", ())
