import pytest

from reach_cli.core.decision import Candidate, Conversation, RoutingContext
from reach_cli.routing import reasons

IN_ORDERS = RoutingContext(conversation=Conversation("orders", "order.track"))
SUGGESTED = tuple(Candidate(name, None, 0.3) for name in ("orders", "billing", "account"))


@pytest.fixture(params=["words", "encoder"])
def build(request, router_for):
    encoder = request.getfixturevalue("encoder") if request.param == "encoder" else None
    return lambda agents, **routing: router_for(agents, encoder, **routing)


@pytest.mark.parametrize("strategy", ["rule_first", "weighted"])
def test_follow_ups_stay_and_a_new_topic_moves(build, shop, strategy):
    router = build(shop, strategy=strategy)
    for text in ("好的", "the second one", "yes please", "那明天呢", "20240101", "👍"):
        decision = router.route(text, IN_ORDERS)
        assert (decision.matched_agent, decision.via) == ("orders", "session"), text
        assert decision.matched_capability == "order.track"
        assert not router.route(text).routed
    for text in ("I also need the invoice", "能开发票吗"):
        decision = router.route(text, IN_ORDERS)
        assert (decision.matched_agent, decision.via) == ("billing", "semantic"), text
    assert router.route("取消这个订单", IN_ORDERS).matched_capability == "order.cancel"


def test_thanks_stay_in_the_session_even_when_another_agent_claims_them(build, shop):
    shop["chat"] = {"capabilities": [{"id": "chat.thanks", "examples": ["thank you", "谢谢"]}]}
    router = build(shop)
    assert router.route("Thank you!").matched_agent == "chat"
    assert router.route("Thank you!", IN_ORDERS).matched_agent == "orders"


def test_a_session_does_not_keep_what_is_ruled_out(build, shop):
    shop["orders"]["excludes"] = ["有什么优惠"]
    router = build(shop, out_of_scope=["are you hiring"])
    assert not router.route("有什么优惠", IN_ORDERS).routed
    assert not router.route("Are you hiring?", IN_ORDERS).routed


def test_the_agent_that_asked_gets_the_answer_unless_a_rule_hits(router_for, shop):
    router = router_for(shop, rules=[{"keywords": ["vat"], "agent": "billing"}])
    asked = RoutingContext(conversation=Conversation("orders", "order.cancel", asked_question=True))
    decision = router.shortcut("my card was declined", asked)
    assert (decision.matched_agent, decision.confidence, decision.via) == ("orders", 1, "session")
    assert router.route("vat", asked).matched_agent == "billing"


def test_a_suggestion_is_picked_by_its_number(router_for, shop):
    router = router_for(shop, strategy="rules_only")
    context = RoutingContext(conversation=Conversation(suggestions=SUGGESTED))
    for text in (
        "2",
        "２.",
        "②",
        "第二个",
        "第2個",
        "我选二",
        "The second one, please",
        "2nd",
        "billing",
    ):
        decision = router.route(text, context)
        assert (decision.matched_agent, decision.reason) == ("billing", reasons.PICKED), text
    assert router.route("the last one", context).matched_agent == "account"
    for text in ("4", "22", "0", "2 parcels", "wait a second", "", "no one", "一个", "两个"):
        assert not router.route(text, context).routed, text
    assert not router.route("2").routed


def test_a_session_may_name_what_the_registry_no_longer_has(router_for, shop):
    router = router_for(shop)
    gone = Conversation("gone", "gone.x", True, (Candidate("gone", None, 0.5),))
    assert not router.route("1", RoutingContext(conversation=gone)).routed
    renamed = RoutingContext(conversation=Conversation("orders", "order.old"))
    assert router.route("ok", renamed).matched_capability is None


def test_weighted_gives_the_session_its_stated_weight(router_for, shop):
    weights = {"intent": 0.1, "capability": 0.1, "affinity": 0.8}
    router = router_for(shop, strategy="weighted", weights=weights)
    assert router.route("send me the invoice", IN_ORDERS).candidates[0].agent == "orders"
    assert router.route("send me the invoice").matched_agent == "billing"
