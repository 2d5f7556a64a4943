"""Reads a log for the rows whose labels would teach the most."""

import zlib
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from reach_cli.config.examples import taught_texts
from reach_cli.core.decision import NO_AGENT, Candidate, Via
from reach_cli.core.text import bare
from reach_cli.offline.learn.lessons import as_example
from reach_cli.offline.logs import LogRow
from reach_cli.offline.replay.outcome import Outcome, receiver
from reach_cli.offline.replay.replayer import Replayer
from reach_cli.offline.replay.shortlist import Kept, Shortlist
from reach_cli.offline.review.spread import representatives
from reach_cli.offline.review.themes import Theme, find_themes
from reach_cli.routing import reasons
from reach_cli.routing.explain import Neighbours
from reach_cli.routing.router import Router

# Of the closest calls, this many for each row asked for are compared with one another.
_POOL_PER_ROW, _LARGEST_POOL = 20, 6000
_REFUSED_SAMPLE = 2000
_CONFIDENT = 0.8
_LEFT_OPEN = (reasons.UNSURE, reasons.NO_RULE)


@dataclass(frozen=True, slots=True)
class Item:
    row: LogRow
    why: str
    candidates: tuple[Candidate, ...]
    repeats: int


@dataclass(frozen=True, slots=True)
class Review:
    rows: int
    refused: int
    items: list[Item]
    themes: list[Theme]


def review_log(
    router: Router, rows: Iterable[LogRow], count: int, reviewed: Iterable[str] = ()
) -> Review:
    """`reviewed` holds the queries that have been through an earlier review."""
    registry, replayer = router.registry, Replayer(router)
    key_of = lru_cache(maxsize=16_384)(lambda text: bare(as_example(text)))
    settled = {*taught_texts(registry), *map(key_of, reviewed)}
    labelled: set[int] = set()
    close = Shortlist(min(_POOL_PER_ROW * count, _LARGEST_POOL))
    disputed, refused = Shortlist(count), Shortlist(_REFUSED_SAMPLE)
    total = refusals = 0
    for outcome in replayer.run(rows):
        row, span = outcome.row, outcome.current
        key, decision = key_of(row.query), span.decision
        total += 1
        if decision.reason in _LEFT_OPEN and row.expected_agent in (None, NO_AGENT):
            refusals += 1
            # The highest checksums are a fair sample, and the same one on every run.
            refused.add(key, zlib.crc32(key.encode()), outcome)
        if row.expected_agent:
            labelled.add(hash(key))
        if key in settled:
            continue
        if _dispute(outcome, router):
            disputed.add(key, decision.confidence, outcome)
        elif not row.expected_agent and _is_open(outcome):
            close.add(key, -abs(replayer.scores(row.query).margin), outcome)

    doubts = [(kept, _dispute(kept.outcome, router) or "") for kept in disputed.best()]
    pool = [k for k in close.best() if hash(key_of(k.outcome.row.query)) not in labelled]
    unsure = _most_telling(router, pool, count - min(len(doubts), (count + 2) // 3))
    chosen = [*doubts[: count - len(unsure)], *((kept, _why_unsure(kept)) for kept in unsure)]
    items = [
        Item(kept.outcome.row, why, kept.outcome.current.decision.candidates, kept.rows)
        for kept, why in chosen
    ]
    return Review(total, refusals, items, find_themes(router, refused.best()))


def likeliest_capabilities(router: Router, item: Item, agent: str) -> list[str]:
    """All of the agent's: the router's choice, then those that hold the nearest examples."""
    capabilities = router.registry.agents[agent].capabilities
    likely = [each.capability for each in item.candidates if each.agent == agent]
    for near in Neighbours(router, item.row.query).examples(agent):
        likely += [each.id for each in capabilities if near.text in each.examples]
    return list(dict.fromkeys([*filter(None, likely), *(each.id for each in capabilities)]))


def _dispute(outcome: Outcome, router: Router) -> str | None:
    """What speaks against the decision, if anything does."""
    row, decision = outcome.row, outcome.current.decision
    got = receiver(decision, row.expected_agent or row.hint, router.registry)
    if row.expected_agent:
        is_sure = decision.routed and decision.confidence >= _CONFIDENT
        return f"labelled {row.expected_agent}" if is_sure and got != row.expected_agent else None
    if got == row.rejected_agent:
        return "marked wrong"
    if row.hint and got != row.hint:
        return "went to a person" if row.hint == NO_AGENT else f"ended with {row.hint}"
    return None


def _is_open(outcome: Outcome) -> bool:
    """Whether the model decided it from its own words, so that an example could change that."""
    decision, session_agent = outcome.current.decision, outcome.current.conversation.agent
    if session_agent and any(best.agent == session_agent for best in decision.candidates[:1]):
        return False
    return decision.via is Via.SEMANTIC or decision.reason in _LEFT_OPEN


def _most_telling(router: Router, pool: list[Kept], count: int) -> list[Kept]:
    """Close calls that are like many other close calls, and unlike each other."""
    if not pool:
        return []
    closeness = (1 - np.arange(len(pool)) / len(pool)) ** 2
    weights = (closeness * np.sqrt([kept.rows for kept in pool])).astype(np.float32)
    vectors = router.vectors([kept.outcome.row.query for kept in pool])
    return [pool[index] for index in representatives(vectors, weights, count)]


def _why_unsure(kept: Kept) -> str:
    decision = kept.outcome.current.decision
    if not decision.routed:
        return "refused"
    return "unsure of capability" if decision.confidence >= _CONFIDENT else "unsure of agent"
