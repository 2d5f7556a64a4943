"""Finds the several requests in a message such as "cancel my order and send the invoice"."""

import re
from collections.abc import Callable
from typing import TYPE_CHECKING

from reach_cli.core.decision import Candidate, RoutingContext
from reach_cli.routing.ranking import Contender
from reach_cli.routing.scores import Scores
from reach_cli.routing.shortcuts import Shortcuts
from reach_cli.routing.texts import for_model

if TYPE_CHECKING:
    from reach_cli.routing.semantic.model import SemanticModel

_JOINT = re.compile(
    r"[,.;!?]? (?:and also|and then|and|also|plus|as well as|by the way|btw),? "
    r"|[,。;!? ]*(?:另外|顺便|然后|并且|同时|以及|还有|还要|还想|而且)[, ]?"
    r"|[?;] ?(?:i also |also,? )?|[,。] ?(?:再|也|并)|再(?=帮|给|把)|并(?=帮|给|把|开|查|发|申请)"
)
_MOST_CLAUSES = 3
_SHORTEST_BYTES = 6
# A clause counts as a request of its own from this confidence, whatever the threshold.
_SURE = 0.75
# Clauses are scored only when the whole text gives a second agent this raw score.
_HINT_OF_SECOND = 0.07


def clauses(text: str) -> list[str]:
    """Two or three clauses of a normalised text, or none."""
    parts = _JOINT.split(text)
    if len(parts) == 1:
        return []
    parts = [part for part in parts if len(part.encode()) >= _SHORTEST_BYTES]
    return parts if 1 < len(parts) <= _MOST_CLAUSES else []


class RequestFinder:
    def __init__(
        self, shortcuts: Shortcuts, rank: Callable[[Scores, RoutingContext], list[Contender]]
    ) -> None:
        self._shortcuts = shortcuts
        self._rank = rank

    def score(self, model: "SemanticModel", texts: list[str]) -> list[Scores]:
        """Each text's scores, with those of its clauses where it may hold two requests."""
        scores = model.score(texts)
        split = {
            index: parts
            for index, text in enumerate(texts)
            if (parts := clauses(text)) and self._may_hold_two(text, scores[index])
        }
        if split:
            scored = iter(model.score([part for parts in split.values() for part in parts]))
            for index, parts in split.items():
                scores[index] = Scores(scores[index].packed, tuple(next(scored) for _ in parts))
        return scores

    def find(
        self, text: str, context: RoutingContext, scores: Scores | None
    ) -> tuple[Candidate, ...]:
        """The agents that the clauses ask for, in order, when there is more than one."""
        parts = scores.parts if scores else ()
        found: dict[str, Candidate] = {}
        for index, clause in enumerate(clauses(for_model(text))):
            if hit := self._shortcuts.by_wording(clause, context):
                sure = list(hit.decision(context.caller).candidates)
            else:
                best = self._rank(parts[index], context)[:1] if parts else []
                sure = [each.candidate() for each in best if _is_request(each)]
            for candidate in sure:
                found.setdefault(candidate.agent, candidate)
        return tuple(found.values()) if len(found) > 1 else ()

    def _may_hold_two(self, text: str, scores: Scores) -> bool:
        hinted = sum(strength > _HINT_OF_SECOND for _, _, strength in scores.leaders()) > 1
        return hinted or any(self._shortcuts.rules.worded_for(text))


def led_by(requests: tuple[Candidate, ...], others: tuple[Candidate, ...]) -> tuple[Candidate, ...]:
    """Candidates, best first. The first request is served first, so none may seem better."""
    most = requests[0].confidence
    named = {request.agent for request in requests}
    capped = [
        Candidate(each.agent, each.capability, min(each.confidence, most))
        for each in (*requests, *(other for other in others if other.agent not in named))
    ]
    return tuple(sorted(capped, key=lambda each: -each.confidence))


def _is_request(best: Contender) -> bool:
    return (
        best.allowed
        and not best.carried
        and best.confidence >= max(_SURE, best.agent.threshold or 0)
    )
