import random

import pytest

from benchmarks.datasets import registry_from, rows
from benchmarks.routing.accuracy import results_of
from reach_cli.core.decision import RoutingContext
from reach_cli.routing.build import build_router
from reach_cli.routing.semantic import exact


def made_up_rows(capabilities, each, seed):
    """Every capability has four words of its own, among words that all share."""
    words = random.Random(0)
    chance = random.Random(seed)
    common = ["please", "my", "the", "today", "can you", "need"]
    made = []
    for number in range(capabilities):
        own = ["".join(words.choices("abcdefghilmnoprstu", k=6)) for _ in range(4)]
        labels = {"expected_agent": f"a{number // 4}", "expected_capability": f"d{number}.x"}
        for _ in range(each):
            query = " ".join(chance.sample(common, 2) + chance.sample(own, 2))
            made.append({"query": query, **labels})
    return made


def test_sure_texts_skip_the_encoder_and_score_alike_in_any_batch(encoder):
    router = build_router(registry_from(made_up_rows(36, 16, 1)), encoder=encoder, cache=False)
    asked = made_up_rows(36, 1, 2)
    texts = [row["query"] for row in asked] + ["something else entirely"]
    scores = router.score(texts)
    assert sum(each.early for each in scores) > 30
    assert not scores[-1].early
    assert scores == [router.score([text])[0] for text in texts]
    assert results_of(router, asked).accuracy == 100


def test_a_registry_past_the_exact_solver_routes_and_is_cached(own_cache):
    registry = registry_from(made_up_rows(2000, 10, 1), "none")
    built, cached = build_router(registry), build_router(registry)
    asked = made_up_rows(2000, 1, 2)[::40]
    assert results_of(cached, asked).accuracy >= 98
    assert [built.route(row["query"]) for row in asked] == [
        cached.route(row["query"]) for row in asked
    ]
    assert not cached.route("hello").routed


def test_the_two_solvers_agree_where_both_apply(router_for, shop, encoder, monkeypatch):
    shop["orders"]["excludes"] = ["cancel my invoice"]
    whole = router_for(shop, encoder)
    monkeypatch.setattr(exact, "suits", lambda problem: False)
    local = router_for(shop, encoder)
    for text in ("my box is late", "cancel my invoice", "登录不了", "good morning"):
        expected = whole.rank(whole.score([text])[0], RoutingContext())[0]
        got = local.rank(local.score([text])[0], RoutingContext())[0]
        assert got.confidence == pytest.approx(expected.confidence, abs=0.1), text


def test_floors_hold_on_validation_rows(shared, encoder):
    """The test rows are for reports: `python -m benchmarks.routing`."""
    data = shared / "data"
    router = build_router(registry_from(rows("clinc150", "train_10", data)), encoder=encoder)
    val = rows("clinc150", "val", data)
    results = results_of(router, val[:3000:4] + val[3000:])
    routed = results.confidence >= 0.6
    assert results.accuracy > 89.5
    assert results.calibration_error < 0.08
    assert (~routed)[~results.in_scope].mean() > 0.8
    assert (routed & results.right_agent)[results.in_scope].mean() > 0.88
