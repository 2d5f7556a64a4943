"""Decides which agent gets a message."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from reach_cli.config.registry import Registry
from reach_cli.core.chat_model import ChatModel
from reach_cli.core.decision import Candidate, Decision, RoutingContext, Via
from reach_cli.core.encoder import NO_MODEL
from reach_cli.core.errors import ReachError
from reach_cli.routing import llm, reasons
from reach_cli.routing.parallel import in_batches
from reach_cli.routing.ranking import Contender, Ranking
from reach_cli.routing.requests import RequestFinder, clauses, led_by
from reach_cli.routing.scores import Scores
from reach_cli.routing.shortcuts import Shortcuts
from reach_cli.routing.texts import ends, for_model

if TYPE_CHECKING:
    from reach_cli.routing.arrays import Floats
    from reach_cli.routing.semantic.model import SemanticModel

_NO_CONTEXT = RoutingContext()
_LLM_CHARACTERS = 2000


def _nobody(scores: Scores, context: RoutingContext) -> list[Contender]:
    return []


class Router:
    """Immutable, and safe to share between threads.

    `route` is `shortcut`, and then `score` and `decide`. Only `score` is slow, and it needs no
    context, so callers can batch it and keep its results.
    """

    def __init__(self, registry: Registry, semantic: "SemanticModel | None") -> None:
        self.registry = registry
        self.semantic = semantic
        self.shortcuts = Shortcuts(registry)
        self._settings = registry.settings.routing
        # Not a method, which would make a cycle: a replaced router must free its model at once.
        self.rank = Ranking(registry, semantic.corpus).rank if semantic else _nobody
        self._requests = RequestFinder(self.shortcuts, self.rank)

    @property
    def model(self) -> str:
        return self.semantic.encoder.name if self.semantic and self.semantic.encoder else NO_MODEL

    @property
    def threshold(self) -> float:
        return self._settings.semantic.threshold

    def route(self, text: str, context: RoutingContext = _NO_CONTEXT) -> Decision:
        return self.shortcut(text, context) or self.decide(text, context, self.score([text])[0])

    def shortcut(self, text: str, context: RoutingContext) -> Decision | None:
        """The decision, when it needs no scores."""
        hit = self.shortcuts.hit(text, context)
        # A keyword settles one request, and there may be another beside it.
        if hit and not (hit.via is Via.RULE and clauses(for_model(text))):
            return hit.decision(context.caller)
        return None if self.semantic else self.decide(text, context, None)

    def score(self, texts: Sequence[str]) -> list[Scores]:
        if self.semantic is None:
            return [Scores()] * len(texts)
        folded = [for_model(text) for text in texts]
        found: dict[str, Scores] = {}
        for batch, scores in in_batches(partial(self._requests.score, self.semantic), folded):
            found.update(zip(batch, scores, strict=True))
        return [found[text] for text in folded]

    def decide(
        self,
        text: str,
        context: RoutingContext,
        scores: Scores | None,
        *,
        threshold: float | None = None,
    ) -> Decision:
        """The threshold settles whether the best agent gets the message, never which is best."""
        if hit := self.shortcuts.hit(text, context):
            decision = hit.decision(context.caller)
            if hit.via is not Via.RULE or not decision.routed:
                return decision
            requests = self._requests.find(text, context, scores)
            also = tuple(each for each in requests if each.agent != decision.matched_agent)
            return replace(decision, also=also) if also else decision
        if self.semantic is None:
            return self._fall_back((), context, reasons.NO_RULE)
        scores = scores or self.score([text])[0]
        ranked = self.rank(scores, context)
        best, top_k = ranked[0], self._settings.semantic.top_k
        allowed = [each for each in ranked if each.allowed][:top_k]
        candidates = tuple(map(Contender.candidate, allowed))

        requests = self._requests.find(text, context, scores) if scores.parts else ()
        if requests:
            chosen, candidates = requests[0], led_by(requests, candidates)[:top_k]
        else:
            chosen = candidates[0] if best.allowed else best.candidate()
        least = self.registry.agents[chosen.agent].threshold
        if least is None:
            least = self.threshold if threshold is None else threshold
        if chosen.confidence < least:
            return self._fall_back(candidates, context, reasons.UNSURE)
        if not requests and not best.allowed:
            return _refusal(candidates, reasons.FORBIDDEN)
        if best.carried and not requests:
            return _choice(chosen, Via.SESSION, candidates, reason=reasons.FOLLOW_UP)
        return _choice(chosen, Via.SEMANTIC, candidates, requests[1:])

    def cutoff(self, decision: Decision) -> float:
        """The highest global threshold at which a routed decision stands."""
        agent = self.registry.agents.get(decision.matched_agent or "")
        by_model = decision.via is Via.SEMANTIC or decision.reason == reasons.FOLLOW_UP
        return decision.confidence if agent and by_model and agent.threshold is None else math.inf

    def vectors(self, texts: Sequence[str]) -> "Floats":
        """A unit row for each text, close for texts that the router finds alike."""
        import numpy as np

        from reach_cli.routing.arrays import unit

        if self.semantic is None or not texts:
            return np.zeros((len(texts), 1), np.float32)
        folded = [for_model(text) for text in texts]
        found: dict[str, Floats] = {}
        for batch, points in in_batches(self.semantic.points, folded):
            found.update(zip(batch, unit(points), strict=True))
        return np.stack([found[text] for text in folded])

    def is_unsure(self, decision: Decision) -> bool:
        """Whether `routing.llm` should be asked."""
        if self._settings.llm is None or not decision.candidates or decision.also:
            return False
        low, high = self._settings.llm.band
        open_to_doubt = decision.via is Via.SEMANTIC or decision.reason == reasons.UNSURE
        return open_to_doubt and low <= decision.candidates[0].confidence < high

    async def consult(
        self, text: str, context: RoutingContext, decision: Decision, model: ChatModel
    ) -> Decision:
        """The model's choice among the candidates. Any other answer leaves `decision` as it is."""
        offered = {candidate.agent: candidate for candidate in decision.candidates}
        agents = [(self.registry.agents[name], each.capability) for name, each in offered.items()]
        try:
            completion = await model.complete(llm.question(ends(text, _LLM_CHARACTERS), agents))
        except (ReachError, TimeoutError):
            return decision
        chosen = [offered[name] for name in llm.chosen_names(completion.text, list(offered))]
        if not chosen:
            return decision
        return _choice(chosen[0], Via.LLM, decision.candidates, chosen[1:], reasons.CHOSEN_BY_MODEL)

    def _fall_back(
        self, candidates: tuple[Candidate, ...], context: RoutingContext, reason: str
    ) -> Decision:
        fallback = self._settings.fallback
        refusal = _refusal(candidates, reason)
        agent = self.registry.agents.get(fallback.agent or "")
        if (
            fallback.action == "default_agent"
            and agent
            and agent.access_policy.allows(context.caller)
        ):
            return replace(refusal, matched_agent=agent.name)
        return refusal


def _choice(
    chosen: Candidate,
    via: Via,
    candidates: tuple[Candidate, ...],
    also: Sequence[Candidate] = (),
    reason: str | None = None,
) -> Decision:
    return Decision(
        chosen.agent, chosen.capability, chosen.confidence, via, candidates, tuple(also), reason
    )


def _refusal(candidates: tuple[Candidate, ...], reason: str) -> Decision:
    confidence = candidates[0].confidence if candidates else 0.0
    return Decision(None, None, confidence, Via.FALLBACK, candidates, (), reason)
