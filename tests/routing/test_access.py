import pytest

from reach_cli.core.decision import Conversation, RoutingContext
from reach_cli.routing import reasons


@pytest.fixture
def router(router_for, shop):
    shop["billing"] |= {"access_policy": {"allowed_callers": ["staff:*"]}, "aliases": ["bill"]}
    return router_for(
        shop,
        rules=[{"keywords": ["vat"], "agent": "billing"}, {"keywords": ["vat"], "agent": "orders"}],
        fallback={"action": "default_agent", "agent": "account"},
    )


@pytest.mark.parametrize("text", ["vat", "bill", "my card was declined"])
def test_a_forbidden_agents_message_is_refused_and_not_passed_on(router, text):
    decision = router.route(text)
    assert (decision.matched_agent, decision.reason) == (None, reasons.FORBIDDEN)
    assert "billing" not in repr(decision)
    assert router.route(text, RoutingContext(caller="staff:1")).matched_agent == "billing"


@pytest.mark.parametrize(
    "context",
    [
        RoutingContext(agent="billing"),
        RoutingContext(capability="billing.invoice"),
        RoutingContext(conversation=Conversation("billing")),
        RoutingContext(conversation=Conversation("billing", asked_question=True)),
    ],
)
def test_no_way_leads_to_a_forbidden_agent(router, context):
    for text in ("ok", "cancel my order and send me the invoice"):
        assert "billing" not in repr(router.route(text, context))


@pytest.fixture
def pooled(router_for, shop):
    shop["dear"] = {**shop["account"], "name": "dear", "cost_rank": 2}
    shop["account"] |= {"cost_rank": 1, "access_policy": {"allowed_callers": ["user_proxy"]}}
    return router_for(shop)


def test_a_pool_is_scored_as_one(pooled, router_for, shop):
    alone = router_for({name: agent for name, agent in shop.items() if name != "dear"})
    assert pooled.route("I need to reset my password") == alone.route("I need to reset my password")


def test_a_pool_offers_the_cheapest_agent_that_the_caller_may_use(pooled):
    assert pooled.route("reset my password", RoutingContext(caller="x")).matched_agent == "dear"
    by_name = RoutingContext(caller="x", capability="account.login")
    assert pooled.route("", by_name).matched_agent == "dear"
