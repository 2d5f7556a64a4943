"""Runs rows through a router: each text scored once, each row decided at every threshold."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import TYPE_CHECKING

from cachetools import LRUCache

from reach_cli.core import bounds
from reach_cli.core.decision import Conversation, Decision, RoutingContext, Via
from reach_cli.core.errors import NotFound
from reach_cli.offline.logs import LogRow
from reach_cli.offline.replay.outcome import Outcome, Span
from reach_cli.routing import reasons
from reach_cli.routing.router import Router
from reach_cli.routing.scores import Scores

if TYPE_CHECKING:
    from reach_cli.offline.replay.adviser import Adviser

_BATCH_ROWS = 4096
_BATCH_CHARACTERS = 8 * bounds.MIB
_SCORES_KEPT = 250_000
_OPENINGS_KEPT = 50_000
_FRESH = Conversation()

History = tuple[tuple[int, Conversation], ...]
"""A conversation for each run of thresholds, with the number at which that run stops."""


def batches(rows: Iterable[LogRow]) -> Iterator[list[LogRow]]:
    batch: list[LogRow] = []
    characters = 0
    for row in rows:
        batch.append(row)
        characters += len(row.query)
        if len(batch) == _BATCH_ROWS or characters > _BATCH_CHARACTERS:
            yield batch
            batch, characters = [], 0
    if batch:
        yield batch


class Replayer:
    """One pass over one log. `thresholds` ascend and include `threshold`, the one in force."""

    def __init__(
        self,
        router: Router,
        threshold: float | None = None,
        thresholds: Sequence[float] = (),
        adviser: "Adviser | None" = None,
    ) -> None:
        threshold = router.threshold if threshold is None else threshold
        self.router = router
        self.thresholds = sorted({*thresholds, threshold})
        self.current = self.thresholds.index(threshold)
        self._adviser = adviser
        self._idle_limit = router.registry.settings.sessions.keep_recent
        # Keys are 64-bit hashes, so that long messages are not kept.
        self._scores: LRUCache[int, Scores] = LRUCache(_SCORES_KEPT)
        self._openings: LRUCache[int, tuple[Span, ...]] = LRUCache(_OPENINGS_KEPT)
        self._sessions: LRUCache[int, tuple[History, float | None]] = LRUCache(
            bounds.LOG_OPEN_SESSIONS
        )
        self._shared = lru_cache(maxsize=_OPENINGS_KEPT)(lambda conversation: conversation)

    @property
    def forgot_sessions(self) -> bool:
        return len(self._sessions) == self._sessions.maxsize

    def run(self, rows: Iterable[LogRow]) -> Iterator[Outcome]:
        for batch in batches(rows):
            yield from self.step(batch)

    def step(self, batch: Sequence[LogRow]) -> list[Outcome]:
        keys = [_opening_key(row) for row in batch]
        distinct = dict(zip(keys, batch, strict=True))
        self._prepare(
            [r for key, r in distinct.items() if r.session_id or key not in self._openings]
        )
        outcomes = []
        for row, key in zip(batch, keys, strict=True):
            spans = self._turn(row, key) if row.session_id else self._opening(row, key)
            current = next(span for span in spans if self.current < span.stop)
            outcomes.append(Outcome(row, spans, current))
        return outcomes

    def scores(self, text: str) -> Scores:
        if (scores := self._scores.get(hash(text))) is None:
            scores = self._scores[hash(text)] = self.router.score([text])[0]
        return scores

    def _prepare(self, rows: Sequence[LogRow]) -> None:
        """Does the slow work for many rows at once."""
        unscored = {
            row.query: None
            for row in rows
            if hash(row.query) not in self._scores
            and self._shortcut(row, row.context(_FRESH)) is None
        }
        for text, scores in zip(unscored, self.router.score(list(unscored)), strict=True):
            self._scores[hash(text)] = scores
        if self._adviser:
            lone = ((row, row.context(_FRESH)) for row in rows if not row.session_id)
            self._adviser.advise([(r.query, c, self._decide(r, c, self.current)) for r, c in lone])

    def _opening(self, row: LogRow, key: int) -> tuple[Span, ...]:
        if (spans := self._openings.get(key)) is None:
            spans = tuple(self._spans(row, _FRESH, 0, len(self.thresholds)))
            self._openings[key] = spans
        return spans

    def _turn(self, row: LogRow, key: int) -> tuple[Span, ...]:
        session = hash(row.session)
        history, last_heard = self._sessions.get(session) or ((), None)
        if last_heard and row.timestamp and row.timestamp - last_heard > self._idle_limit:
            history = ()
        spans = [] if history else list(self._opening(row, key))
        for stop, conversation in history:
            spans += self._spans(row, conversation, spans[-1].stop if spans else 0, stop)
        after: list[tuple[int, Conversation]] = []
        for span in spans:
            state = span.conversation.after(span.decision, asked_question=row.asked_question)
            state = self._shared(_without_confidences(state))
            if after and after[-1][1] == state:
                after.pop()
            after.append((span.stop, state))
        self._sessions[session] = (tuple(after), row.timestamp)
        return tuple(spans)

    def _spans(
        self, row: LogRow, conversation: Conversation, start: int, stop: int
    ) -> Iterator[Span]:
        """A decision stands up to its cutoff, so a row is decided twice, not once a threshold."""
        context = row.context(conversation)
        while start < stop:
            decision = self._decide(row, context, start)
            if self._adviser:
                (decision,) = self._adviser.advise([(row.query, context, decision)])
            end = min(bisect_right(self.thresholds, self.router.cutoff(decision)), stop)
            if decision.reason == reasons.FORBIDDEN:
                # At some threshold the forbidden agent is no longer sure, and the fallback applies.
                end = bisect_right(
                    range(stop),
                    False,
                    start + 1,
                    key=lambda at: self._decide(row, context, at).reason != reasons.FORBIDDEN,
                )
            yield Span(start, end, decision, conversation)
            # Past its cutoff a lone row is refused, and nothing depends on how.
            start = end if row.session_id or end <= self.current else stop

    def _decide(self, row: LogRow, context: RoutingContext, at: int) -> Decision:
        scores = None if any(row.named) else self._scores.get(hash(row.query))
        if scores is None and (decision := self._shortcut(row, context)):
            return decision
        scores = scores or self.scores(row.query)
        return self.router.decide(row.query, context, scores, threshold=self.thresholds[at])

    def _shortcut(self, row: LogRow, context: RoutingContext) -> Decision | None:
        try:
            return self.router.shortcut(row.query, context)
        except NotFound as gone:
            # A stored turn named an agent or a capability that this registry lacks.
            return Decision(None, None, 0.0, Via.FALLBACK, reason=gone.message)


def _opening_key(row: LogRow) -> int:
    """Rows with one key are decided alike when no conversation comes before them."""
    metadata = repr(row.metadata) if row.metadata else ""
    context = (row.caller, row.channel, row.tenant, metadata, row.named)
    return hash((row.query, bool(row.session_id), context))


def _without_confidences(conversation: Conversation) -> Conversation:
    """They play no part in a pick, and without them most conversations are one of a few."""
    if not conversation.suggestions:
        return conversation
    suggestions = tuple(replace(each, confidence=0.0) for each in conversation.suggestions)
    return replace(conversation, suggestions=suggestions)
