import pytest
from hypothesis import given
from hypothesis import strategies as st

from reach_cli.core.decision import Conversation
from reach_cli.lint.load import load_registry
from reach_cli.offline.logs import LogRow
from reach_cli.offline.replay.figures import interval
from reach_cli.offline.replay.replayer import Replayer
from reach_cli.routing.build import build_router
from tests.support.shop import LABELLED, edit, write_shop

THRESHOLDS = [step / 20 for step in range(21)]
QUERIES = [row["query"] for row in LABELLED[::3]]
QUERIES += ["ok", "1", "2", "查单", "lawyer", "cancel my order and send me the invoice"] * 3


@pytest.fixture(scope="module")
def router(tmp_path_factory):
    root = write_shop(tmp_path_factory.mktemp("shop"))
    edit(root / "agents/promos.yaml", "name: promos", "name: promos\nthreshold: 0.4")
    policy = "access_policy: {allowed_callers: [user_proxy]}"
    edit(root / "agents/billing.yaml", "name: billing", f"name: billing\n{policy}")
    return build_router(load_registry(root))


rows = st.builds(
    LogRow,
    query=st.sampled_from(QUERIES),
    session_id=st.sampled_from(["", "a", "a", "b"]),
    caller=st.sampled_from(["user_proxy", "user_proxy", "im_user:1"]),
    asked_question=st.sampled_from([False, False, False, True]),
)


@given(st.lists(rows, min_size=6, max_size=14), st.sampled_from(THRESHOLDS))
def test_one_sweep_equals_running_the_log_again_at_each_threshold(router, log, current):
    outcomes = list(Replayer(router, current, THRESHOLDS).run(log))
    scores = router.score([row.query for row in log])
    for at, threshold in enumerate(THRESHOLDS):
        sessions = {}
        for row, scored, outcome in zip(log, scores, outcomes, strict=True):
            before = sessions.get(row.session, Conversation())
            decision = router.decide(row.query, row.context(before), scored, threshold=threshold)
            if row.session_id:
                sessions[row.session] = before.after(decision, asked_question=row.asked_question)
            swept = [span.decision for span in outcome.spans if span.start <= at < span.stop]
            assert swept == [decision] or (not swept and not decision.routed)
            assert threshold != current or outcome.current.decision == decision


def test_the_interval_is_wilsons():
    assert interval(81, 263) == pytest.approx((0.2553, 0.3662), abs=1e-4)
    assert interval(0, 20) == pytest.approx((0, 0.1611), abs=1e-4)
