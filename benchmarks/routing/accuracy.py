"""Accuracy, calibration and refusal on the test rows, with the defaults."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from benchmarks.datasets import ENGLISH, MULTILINGUAL, Row, model_for, registry_from, rows
from benchmarks.routing import peer
from reach_cli.core.decision import Conversation, RoutingContext
from reach_cli.routing.build import build_router
from reach_cli.routing.router import Router

SETS = [
    *(
        (name, train)
        for name in ("clinc150", "banking77", "massive_zh")
        for train in ("train_10", "train")
    ),
    ("hint3_sofmattress", "train"),
]
AGGREGATIONS = ("mean", "max", "sum")


@dataclass
class Results:
    """An entry for each test row."""

    in_scope: np.ndarray
    right_capability: np.ndarray
    confidence: np.ndarray
    right_agent: np.ndarray | None = None
    early: np.ndarray | None = None

    @property
    def accuracy(self) -> float:
        return 100 * self.right_capability[self.in_scope].mean()

    @property
    def calibration_error(self) -> float:
        bins = np.minimum(self.confidence * 10, 9).astype(int)
        return np.abs(np.bincount(bins, self.confidence - self.right_agent)).sum() / len(bins)

    @property
    def recall_at_95(self) -> float:
        order = np.argsort(-self.confidence, kind="stable")
        right = self.right_capability[order].cumsum()
        # A threshold cannot part rows of equal confidence.
        is_cut = np.diff(self.confidence[order], append=-np.inf) < 0
        precise = right / np.arange(1, len(right) + 1) >= 0.95
        return 100 * right[is_cut & precise].max(initial=0) / self.in_scope.sum()

    @property
    def scope_auc(self) -> float:
        gaps = self.confidence[self.in_scope, None] - self.confidence[~self.in_scope]
        return 100 * (np.sign(gaps).mean() + 1) / 2


def judge(test: list[Row], capabilities: list[str | None], confidences: list[float]) -> Results:
    in_scope = np.array([row["expected_agent"] != "none" for row in test])
    expected = np.array([row.get("expected_capability") for row in test])
    return Results(in_scope, (np.array(capabilities) == expected) & in_scope, np.array(confidences))


def results_of(router: Router, test: list[Row]) -> Results:
    scores = router.score([row["query"] for row in test])
    best = [
        router.decide(row["query"], RoutingContext(), score).candidates[0]
        for row, score in zip(test, scores, strict=True)
    ]
    results = judge(test, [each.capability for each in best], [each.confidence for each in best])
    results.right_agent = np.array(
        [each.agent == row["expected_agent"] for each, row in zip(best, test, strict=True)]
    )
    results.early = np.array([score.early for score in scores])
    return results


@cache
def ours(data: Path, name: str, train: str, model: str) -> Results:
    router = build_router(registry_from(rows(name, train, data), model))
    return results_of(router, rows(name, "test", data))


@cache
def theirs(data: Path, name: str, train: str, aggregation: str) -> Results:
    test = rows(name, "test", data)
    queries = [row["query"] for row in test]
    examples = rows(name, train, data)
    choices = peer.ask(
        "choices", examples, model_for(name), queries=queries, aggregation=aggregation
    )
    return judge(test, *zip(*choices, strict=True))


def capabilities(data: Path) -> Iterator[dict[str, object]]:
    for name, train in SETS:
        peers = [theirs(data, name, train, aggregation).accuracy for aggregation in AGGREGATIONS]
        results = ours(data, name, train, model_for(name))
        yield {
            "Set, examples": _title(name, train),
            "Peer default": f"{peers[0]:.1f}",
            "Peer best": f"{max(peers):.1f}",
            "reach": f"**{results.accuracy:.1f}**",
            "Errors against default": f"{(100 - results.accuracy) / (100 - peers[0]):.2f}",
            "Default model": f"{ours(data, name, train, MULTILINGUAL).accuracy:.1f}",
            "No model": f"{ours(data, name, train, 'none').accuracy:.1f}",
            "Calibration error": f"{results.calibration_error:.3f}",
            "Encoder skipped": f"{results.early.mean():.0%}",
        }


def refusal(data: Path) -> Iterator[dict[str, object]]:
    for name, train in (*SETS[:2], SETS[-1]):
        peers = [theirs(data, name, train, aggregation) for aggregation in AGGREGATIONS]
        results = ours(data, name, train, ENGLISH)
        routed = results.confidence >= 0.6
        yield {
            "Set, examples": _title(name, train),
            "Refused at 0.6": f"{100 * (~routed)[~results.in_scope].mean():.1f}",
            "Recall at 0.6": f"{100 * (routed & results.right_agent)[results.in_scope].mean():.1f}",
            "Recall at 95% precision": f"{results.recall_at_95:.1f}",
            "Peer's best recall": f"{max(each.recall_at_95 for each in peers):.1f}",
            "ROC AUC": f"{results.scope_auc:.1f}",
            "Peer's best AUC": f"{max(each.scope_auc for each in peers):.1f}",
        }


def sessions(data: Path) -> Iterator[dict[str, object]]:
    train, test = rows("sgd", "train_20", data), rows("sgd", "test", data)
    queries = [row["query"] for row in test]
    agent_of = {row["expected_capability"]: row["expected_agent"] for row in train}
    choices = peer.ask("choices", train, ENGLISH, queries=queries, aggregation="mean")
    peer_agents = [agent_of[name] for name, _ in choices]
    router = build_router(registry_from(train, ENGLISH))
    conversations: dict[str, Conversation] = {}
    agents = []
    for row, scores in zip(test, router.score(queries), strict=True):
        before = conversations.get(row["session_id"], Conversation())
        decision = router.decide(
            row["query"], RoutingContext(conversation=before), scores, threshold=0
        )
        conversations[row["session_id"]] = before.after(decision)
        agents.append(decision.matched_agent)
    expected = np.array([row["expected_agent"] for row in test])
    yield {
        "Set, examples": "sgd, 20",
        "Peer default": f"{100 * (expected == peer_agents).mean():.1f}",
        "reach": f"**{100 * (expected == agents).mean():.1f}**",
    }


def _title(name: str, train: str) -> str:
    return f"{name}, {'all' if train == 'train' else '10'}"
