"""Counts outcomes as they pass, in memory that does not grow with the log."""

import zlib
from bisect import bisect_right
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from reach_cli.config.examples import taught_texts
from reach_cli.config.registry import Registry
from reach_cli.core.decision import NO_AGENT, Via
from reach_cli.core.text import bare
from reach_cli.offline.replay.figures import Curves
from reach_cli.offline.replay.outcome import Mistake, Outcome, mistake, receiver

FOLDS = (0, 1, 2, 3, 4)
"""Labelled rows fall into these groups, so that each can check a choice made on the others."""
COPIES, UNLABELLED = 5, 6
FEWEST_ROWS = 30
"""Fewer support no conclusion."""
_GROUPS = 7
_COPIES_KEPT = 20
_BY_MODEL = (Via.SEMANTIC, Via.FALLBACK)


def fold_of(key: str) -> int:
    return zlib.crc32(key.encode()) % len(FOLDS)


class Tally:
    def __init__(self, registry: Registry, thresholds: Sequence[float]) -> None:
        self.registry = registry
        self.thresholds = thresholds
        self._taught = taught_texts(registry)
        self._bare = lru_cache(maxsize=32_768)(bare)
        self.rows: Counter[tuple[int, str | None]] = Counter()
        """By group and label."""
        self.routes: Counter[tuple[int, str | None, str, int, int]] = Counter()
        """Routed rows by group, label, receiver, and span of thresholds."""
        self.guesses: Counter[tuple[int, str, int, bool]] = Counter()
        """The model's best candidates by group, agent, last threshold reached, and rightness."""
        self.stages: Counter[Via] = Counter()
        self.mistakes: Counter[Mistake] = Counter()
        self.capabilities: Counter[bool] = Counter()
        self.follow_ups = 0
        self.some_texts: set[str] = set()
        """Of labelled rows that are no copies; just enough to tell whether there are enough."""
        self.copies: list[dict[str, str]] = []

    def add(self, outcome: Outcome) -> None:
        row, current = outcome.row, outcome.current
        expected, decision = row.expected_agent, current.decision
        group = UNLABELLED if expected is None else self._group(outcome)
        self.rows[group, expected] += 1
        self.stages[decision.via] += 1
        for span in outcome.spans:
            if (got := receiver(span.decision, expected, self.registry)) != NO_AGENT:
                self.routes[group, expected, got, span.start, span.stop] += 1
        if expected is None:
            return
        got = receiver(decision, expected, self.registry)
        if kind := mistake(expected, got, current.conversation.agent):
            self.mistakes[kind] += 1
        self.follow_ups += current.conversation.agent is not None
        if row.expected_capability:
            right = got == expected and decision.matched_capability == row.expected_capability
            self.capabilities[right] += 1
        if decision.via in _BY_MODEL and decision.candidates and group != COPIES:
            best = decision.candidates[0]
            reached = bisect_right(self.thresholds, best.confidence) - 1
            right = expected != NO_AGENT and expected in (best.agent, got)
            self.guesses[group, best.agent, reached, right] += 1

    def _group(self, outcome: Outcome) -> int:
        row = outcome.row
        text = self._bare(row.query)
        if (example := self._taught.get(text)) is None:
            if len(self.some_texts) < FEWEST_ROWS:
                self.some_texts.add(text)
            # A conversation, or a repeated query, stays in one fold.
            return fold_of(row.session_id or text)
        if len(self.copies) < _COPIES_KEPT:
            self.copies.append(
                {"query": row.query, "row": row.place, "example": str(example.place)}
            )
        return COPIES

    def curves(self) -> Curves:
        rows, expecting = np.zeros((2, _GROUPS), np.int64)
        for (group, expected), count in self.rows.items():
            rows[group] += count
            expecting[group] += count * (expected not in (None, NO_AGENT))
        routed, right = np.zeros((2, _GROUPS, len(self.thresholds)), np.int64)
        for (group, expected, got, start, stop), count in self.routes.items():
            routed[group, start:stop] += count
            if expected == got:
                right[group, start:stop] += count
        return Curves(rows, expecting, routed, right)

    def guess_curves(self) -> dict[str, Curves]:
        """For each agent, the rows on which it was the model's best candidate."""
        shape = (2, len(FOLDS), len(self.thresholds))
        counts = {agent: np.zeros(shape, np.int64) for agent in {key[1] for key in self.guesses}}
        for (group, agent, reached, right), count in self.guesses.items():
            counts[agent][: 1 + right, group, : reached + 1] += count
        return {
            agent: Curves(routed[:, 0], right[:, 0], routed, right)
            for agent, (routed, right) in sorted(counts.items())
        }

    def confusion(self, at: int) -> Counter[tuple[str | None, str]]:
        """Rows by label and receiver, at the threshold numbered `at`."""
        pairs: Counter[tuple[str | None, str]] = Counter()
        for (_, expected), count in self.rows.items():
            pairs[expected, NO_AGENT] += count
        for (_, expected, got, start, stop), count in self.routes.items():
            if start <= at < stop:
                pairs[expected, got] += count
                pairs[expected, NO_AGENT] -= count
        return +pairs
