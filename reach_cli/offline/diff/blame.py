"""Finds the edit most likely behind rows that moved."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from reach_cli.core.decision import NO_AGENT, Via
from reach_cli.offline.diff.edits import LESSONS, Edit, edits_between
from reach_cli.offline.replay.outcome import Outcome
from reach_cli.routing import reasons
from reach_cli.routing.router import Router

if TYPE_CHECKING:
    from reach_cli.routing.arrays import Floats

_RIPPLE = 0.05

Move = tuple[Outcome, Outcome]
"""One row, before and after."""


@dataclass(frozen=True, slots=True)
class Cause:
    path: str
    line: int
    change: str
    kind: str
    text: str


class Blame:
    def __init__(self, base: Router, head: Router, renames: Mapping[str, str]) -> None:
        self._renames = renames
        self._routers = (base, head)
        self._judge = head if head.semantic else base
        self.edits = edits_between(base.registry, head.registry, renames)
        self._lessons = [edit for edit in self.edits if edit.kind in LESSONS]

    def cause(self, source: str, target: str, moves: Sequence[Move]) -> Cause | None:
        """The edit that most rows point to. None if they were only tipped over the threshold."""
        # A turn that follows one which moved says little about the edit.
        own = [m for m in moves if m[0].current.conversation == m[1].current.conversation] or moves
        plain = [self._plain_cause(source, target, move) for move in own]
        votes = Counter(edit for edit in plain if edit)
        unexplained = [
            move[0].row.query
            for move, edit in zip(own, plain, strict=True)
            if not edit and not self._was_borderline(move)
        ]
        votes.update(self._nearest_lessons(source, target, unexplained))
        if not votes:
            return None
        edit = votes.most_common(1)[0][0]
        return Cause(edit.place.path, edit.place.line, edit.change, edit.kind, edit.text)

    def _plain_cause(self, source: str, target: str, move: Move) -> Edit | None:
        for side in (1, 0):
            row, span = move[side].row, move[side].current
            if span.decision.via in (Via.RULE, Via.ALIAS):
                hit = self._routers[side].shortcuts.hit(row.query, row.context(span.conversation))
                for edit in self._of_kind("rule", "alias"):
                    if hit and edit.place == hit.place and (edit.change == "removed") != side:
                        return edit
        suspects = [edit for edit in self._of_kind("agent") if edit.agent in (source, target)]
        if any(outcome.current.decision.reason == reasons.FORBIDDEN for outcome in move):
            suspects += [e for e in self._of_kind("access policy") if e.agent in (source, target)]
        if agent := self._held_back_by_threshold(move):
            thresholds = self._of_kind("threshold")
            suspects += [e for owner in (agent, None) for e in thresholds if e.agent == owner]
        return next(iter(suspects + self._of_kind("strategy", "model")), None)

    def _of_kind(self, *kinds: str) -> list[Edit]:
        return [edit for kind in kinds for edit in self._by_kind.get(kind, ())]

    @cached_property
    def _by_kind(self) -> dict[str, list[Edit]]:
        grouped: dict[str, list[Edit]] = {}
        for edit in self.edits:
            grouped.setdefault(edit.kind, []).append(edit)
        return grouped

    def _held_back_by_threshold(self, move: Move) -> str | None:
        """The agent that the refusing side would have chosen under the other side's threshold."""
        for side in (0, 1):
            routed, refused = move[side].current.decision, move[1 - side].current.decision
            if routed.routed and refused.reason == reasons.UNSURE and refused.candidates:
                best, router = refused.candidates[0], self._routers[side]
                chosen = routed.matched_agent
                if chosen and self._now(best.agent) == self._now(chosen):
                    own = router.registry.agents[chosen].threshold
                    least = router.threshold if own is None else own
                    return self._now(chosen) if best.confidence >= least else None
        return None

    def _nearest_lessons(self, source: str, target: str, queries: list[str]) -> list[Edit]:
        """Among the texts that push rows this way, if there are any."""
        if not queries or not self._lessons:
            return []
        every = range(len(self._lessons))
        suspects = [at for at in every if _pushes(self._lessons[at], source, target)] or list(every)
        likeness = self._judge.vectors(queries) @ self._lesson_vectors[suspects].T
        return [self._lessons[suspects[at]] for at in likeness.argmax(axis=1)]

    @cached_property
    def _lesson_vectors(self) -> "Floats":
        return self._judge.vectors([edit.text for edit in self._lessons])

    def _was_borderline(self, move: Move) -> bool:
        """Any edit refits the model, which shifts every confidence a little."""
        before, after = (outcome.current.decision for outcome in move)
        if not before.candidates or not after.candidates:
            return False
        was, now = before.candidates[0], after.candidates[0]
        return self._now(was.agent) == now.agent and abs(was.confidence - now.confidence) < _RIPPLE

    def _now(self, agent: str) -> str:
        return self._renames.get(agent, agent)


def _pushes(edit: Edit, source: str, target: str) -> bool:
    if edit.change == "changed":
        return edit.agent in (source, target)
    if (edit.change == "added") != (edit.kind == "exclusion"):
        # Whoever else is made stronger leaves the source in doubt.
        return edit.agent == target or (target == NO_AGENT and edit.agent != source)
    return edit.agent == source or (source == NO_AGENT and edit.agent != target)
