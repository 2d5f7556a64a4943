"""Why a text got its decision: the rule or the nearest examples, and why the others lost."""

from dataclasses import dataclass

from reach_cli.core.decision import Decision, RoutingContext
from reach_cli.core.place import Place
from reach_cli.routing.ranking import Contender
from reach_cli.routing.router import Router
from reach_cli.routing.semantic.corpus import Kind
from reach_cli.routing.texts import for_model, for_rules

_SHOWN = 3
_WORTH_SHOWING = 0.3


@dataclass(frozen=True, slots=True)
class Resemblance:
    text: str
    place: Place | None
    """None for a text that is built in."""
    similarity: float


@dataclass(frozen=True, slots=True)
class Standing:
    agent: str
    capability: str | None
    confidence: float
    verdict: str
    examples: tuple[Resemblance, ...]
    exclusions: tuple[Resemblance, ...]


@dataclass(frozen=True, slots=True)
class Explanation:
    place: Place | None = None
    """Of the rule or alias that hit."""
    outranked_rules: tuple[Place, ...] = ()
    standings: tuple[Standing, ...] = ()
    nobody: tuple[Resemblance, ...] = ()
    """Like texts that belong to no agent."""
    scored_by: str | None = None


def explain_decision(
    router: Router, text: str, context: RoutingContext, decision: Decision
) -> Explanation:
    if hit := router.shortcuts.hit(text, context):
        matched = router.shortcuts.rules.matches(for_rules(text), context)
        places = (rule.place() for rule in matched)
        return Explanation(hit.place, tuple(at for at in places if at != hit.place))
    if router.semantic is None:
        return Explanation()
    scores = router.score([text])[0]
    neighbours = Neighbours(router, text)
    ranked = router.rank(scores, context)[: router.registry.settings.routing.semantic.top_k]
    standings = tuple(
        Standing(
            each.agent.name,
            each.capability,
            each.candidate().confidence,
            _verdict(router, each, ranked[0], decision, context),
            neighbours.examples(each.agent.name),
            neighbours.exclusions(each.agent.name),
        )
        for each in ranked
    )
    words_alone = scores.early or router.semantic.encoder is None
    scored_by = "text features alone" if words_alone else f"text features and {router.model}"
    return Explanation(None, (), standings, neighbours.nobody(), scored_by)


class Neighbours:
    """A registry's texts, by how much they resemble one text."""

    def __init__(self, router: Router, text: str) -> None:
        self._by_agent: dict[tuple[str, bool], list[int]] = {}
        if (semantic := router.semantic) is None:
            return
        corpus = self._corpus = semantic.corpus
        self._similarities = semantic.similarities(for_model(text))
        for index in (-self._similarities).argsort(kind="stable").tolist():
            lesson = corpus.lessons[index]
            excluded = lesson.kind is Kind.EXCLUSION
            if lesson.label < 0:
                names = [""]
            else:
                owner = lesson.label if excluded else corpus.columns[lesson.label].owner
                names = [agent.name for agent in corpus.owners[owner]]
            for name in names:
                self._by_agent.setdefault((name, excluded), []).append(index)

    def examples(self, agent: str) -> tuple[Resemblance, ...]:
        return self._nearest(agent, False)

    def exclusions(self, agent: str) -> tuple[Resemblance, ...]:
        return tuple(
            each for each in self._nearest(agent, True) if each.similarity > _WORTH_SHOWING
        )

    def nobody(self) -> tuple[Resemblance, ...]:
        return tuple(each for each in self._nearest("", False) if each.similarity > _WORTH_SHOWING)

    def _nearest(self, agent: str, excluded: bool) -> tuple[Resemblance, ...]:
        found = []
        for index in self._by_agent.get((agent, excluded), [])[:_SHOWN]:
            lesson = self._corpus.lessons[index]
            place = lesson.source.place if lesson.source else None
            found.append(
                Resemblance(lesson.text, place, round(float(self._similarities[index]), 2))
            )
        return tuple(found)


def _verdict(
    router: Router, each: Contender, best: Contender, decision: Decision, context: RoutingContext
) -> str:
    name = each.agent.name
    if decision.routed and name == decision.matched_agent:
        return "chosen"
    if any(request.agent == name for request in decision.also):
        return "chosen for a further request in the message"
    if not each.allowed:
        place = each.agent.access_policy.place("allowed_callers")
        return f'"{context.caller}" is not among its allowed callers ({place})'
    if each is not best:
        return f"less likely than {best.agent.name}"
    if each.agent.threshold is None:
        return f"below the threshold of {router.threshold:g}"
    return f"below its own threshold of {each.agent.threshold:g} ({each.agent.place('threshold')})"
