import pytest
from hypothesis import given
from hypothesis import strategies as st

from reach_cli.config.routing import Rule
from reach_cli.core.decision import RoutingContext
from reach_cli.core.errors import NotFound
from reach_cli.routing.patterns import compile_pattern
from reach_cli.routing.rules import RuleBook, holds_keyword


@pytest.fixture
def ruled(router_for, shop):
    return lambda *rules, **more: router_for(shop, strategy="rules_only", rules=list(rules), **more)


@pytest.mark.parametrize(
    ("keyword", "text", "hits"),
    [
        ("invoice", "An INVOICE, please", True),
        ("invoice", "ＩＮＶＯＩＣＥ", True),
        ("invoice", "帮我开invoice吧", True),
        ("invoice", "in\u200bvoice", True),
        ("invoice", "invoices", False),
        ("vat", "private", False),
        ("caf", "café", False),
        ("发票", "我要開發票", True),
        ("發票", "vip发票no", True),
        ("12306", "上12306买", True),
        ("12306", "1123067", False),
        ("c++", "learn c++17", True),
        ("sales  tax", "sales\ntax", True),
    ],
)
def test_keywords(ruled, keyword, text, hits):
    assert ruled({"keywords": [keyword], "agent": "billing"}).route(text).routed is hits


@pytest.mark.parametrize(
    ("pattern", "text", "hits"),
    [
        (r"ORD\d{4}", "订单ｏｒｄ１２３４", True),
        (r"ORD\D", "ord1", False),
        ("發票（急）", "发票(急)", True),
        ("發票（急）", "发票急", False),
        (r"^[\u4e00-\u9fa5]+$", "退款", True),
        (r"\p{Han}{3}", "退款", False),
        ("(a+)+$", "a" * 9000 + "!", False),
    ],
)
def test_patterns(ruled, pattern, text, hits):
    assert ruled({"pattern": pattern, "agent": "billing"}).route(text).routed is hits


def test_a_pattern_that_cannot_run_in_linear_time_is_refused():
    with pytest.raises(ValueError, match="invalid"):
        compile_pattern(r"(?<=a)b")


def test_priority_then_file_order_and_a_short_keyword_hides_no_longer_one(ruled):
    router = ruled(
        {"keywords": ["退款"], "agent": "orders"},
        {"keywords": ["退款"], "agent": "account"},
        {"keywords": ["退款单"], "capability": "billing.invoice", "priority": 5},
    )
    assert router.route("退款").matched_agent == "orders"
    decision = router.route("退款单")
    assert (decision.matched_agent, decision.matched_capability) == ("billing", "billing.invoice")
    assert (decision.confidence, decision.via) == (1, "rule")


def test_every_part_of_a_rule_must_hold(ruled):
    when = {"caller": "im:*", "channel": "web", "metadata": {"tier": ["vip", 3], "paid": True}}
    router = ruled({"keywords": ["投诉"], "pattern": r"ORD\d", "when": when, "agent": "billing"})
    good = {"caller": "im:7", "channel": "web", "metadata": {"tier": 3, "paid": True}}
    assert router.route("投诉ORD1", RoutingContext(**good)).routed
    assert not router.route("投诉", RoutingContext(**good)).routed
    assert not router.route("ORD1", RoutingContext(**good)).routed
    for change in ({"caller": "x"}, {"channel": None}, {"metadata": {"tier": "vip"}}):
        assert not router.route("投诉ORD1", RoutingContext(**good | change)).routed


def test_an_alias_is_the_whole_message_and_names_no_capability(ruled):
    router = ruled()
    decision = router.route(" 查單？")
    assert (decision.matched_agent, decision.matched_capability) == ("orders", None)
    assert decision.via == "alias"
    assert not router.route("不要查单").routed


def test_names_come_before_rules_and_rules_before_aliases(ruled):
    router = ruled({"keywords": ["查单"], "agent": "billing"})
    assert router.route("查单").matched_agent == "billing"
    assert router.route("查单", RoutingContext(agent="account")).via == "agent"
    assert router.route("查单", RoutingContext(capability="order.track")).matched_agent == "orders"


def test_an_unknown_name_is_an_error_with_a_suggestion(ruled):
    with pytest.raises(NotFound) as raised:
        ruled().route("", RoutingContext(capability="order_track"))
    assert "order.track" in raised.value.help
    with pytest.raises(NotFound, match="does not have"):
        ruled().route("", RoutingContext(agent="billing", capability="order.track"))


def test_the_default_agent_is_named_but_not_counted_as_routed(ruled):
    decision = ruled(fallback={"action": "default_agent", "agent": "account"}).route("anything")
    assert (decision.matched_agent, decision.via, decision.routed) == ("account", "fallback", False)


WORDS = st.text("ab1退款 -", max_size=4).map(lambda text: " ".join(text.split()))


@given(st.lists(WORDS, max_size=5), st.lists(WORDS, max_size=4).map("".join))
def test_one_pass_finds_what_trying_each_keyword_finds(keywords, text):
    book = RuleBook([Rule(keywords=[keyword], agent="a") for keyword in keywords])
    found = [rule.keywords[0] for rule in book.worded_for(text)]
    assert found == [keyword for keyword in keywords if holds_keyword(text, keyword)]
