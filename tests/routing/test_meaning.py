"""Registries of the size that people write by hand, with the default model."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from reach_cli.core.decision import RoutingContext
from reach_cli.lint.load import load_registry
from reach_cli.routing.build import build_router
from tests.support.projects import REPO

NOTHING = [
    *("", "   ", "???", "😀😀", "👍", "啊啊啊啊", "asdfghjkl", "qqqq www", "1234567", "\ud800\x00"),
    *("hello", "Hi there!", "how are you doing?", "thanks a lot", "good night", "lol", "ok"),
    *("你好呀", "在吗？", "哈哈哈哈", "谢谢你", "你是谁啊", "今天天气不错", "给我讲个笑话吧"),
    *("what's the weather in Paris", "tell me something funny", "who wrote Hamlet"),
]
DEMO = {
    "customer": {
        "description": "处理售前咨询、商品介绍、活动规则，不处理订单退款和物流查询。",
        "capabilities": ["pre_sales.query", "coupon.query"],
    },
    "orders": {
        "description": "处理订单查询、物流跟踪、退款申请。不处理商品推荐和优惠券问题。",
        "capabilities": ["order.query", "order.track", "order.refund"],
        "aliases": ["查单", "订单到哪了", "怎么退款"],
    },
}


def routed(router, texts):
    decisions = {text: router.route(text) for text in texts}
    return {text: each.matched_agent for text, each in decisions.items() if each.routed}


def test_descriptions_and_a_few_aliases_are_enough(router_for, encoder):
    router = router_for(DEMO, encoder, semantic={"threshold": 0.8})
    assert router.route("我的订单到哪了，昨天下的单").matched_agent == "orders"
    assert router.route("I want a refund for my order").matched_agent == "orders"
    assert router.route("有什么优惠").matched_agent != "orders"


def test_one_description_and_no_examples(router_for, encoder):
    agent = {"description": "Gives weather forecasts.", "capabilities": ["weather.forecast"]}
    asked = ["will it rain tomorrow", "今天天气怎么样"]
    assert list(routed(router_for({"sky": agent}, encoder), [*asked, "hello", "退款"])) == asked


@pytest.mark.parametrize("with_model", [True, False])
@pytest.mark.parametrize("size", ["one agent", "one description", "demo", "shop"])
def test_noise_and_small_talk_are_refused(request, router_for, shop, size, with_model):
    agents = {
        "one agent": {"orders": shop["orders"]},
        "one description": {"customer": DEMO["customer"]},
        "demo": DEMO,
        "shop": shop,
    }[size]
    router = router_for(agents, request.getfixturevalue("encoder") if with_model else None)
    assert routed(router, NOTHING) == {}


def test_examples_can_claim_small_talk_in_both_languages(router_for, shop, encoder):
    shop["host"] = {
        "capabilities": [{"id": "host.welcome", "examples": ["hello", "hey you", "👍"]}]
    }
    asked = ["Hello!", "你好", "👍👍"]
    assert routed(router_for(shop, encoder), [*asked, "😀"]) == dict.fromkeys(asked, "host")


def test_a_greeting_before_a_request_claims_nothing(router_for, shop, encoder):
    shop["orders"]["examples"] = [
        "你好，我要查快递",
        "hello, where is my stuff",
        "thanks, now cancel it",
    ]
    assert routed(router_for(shop, encoder), ["你好", "hello", "thanks"]) == {}


def test_paraphrases_cross_languages_and_name_the_capability(router_for, shop, encoder):
    router = router_for(shop, encoder)
    for text, capability in {
        "my package still hasn't arrived": "order.track",
        "我登录不上去": "account.login",
        "I was charged twice": "billing.payment",
    }.items():
        assert router.route(text).matched_capability == capability, text


def test_case_width_and_script_do_not_matter(router_for, shop, encoder):
    router = router_for(shop, encoder)
    assert router.route("ＷＨＥＲＥ is  My box?") == router.route("where is my box")
    assert router.route("幫我開張發票") == router.route("帮我开张发票")


def test_an_exclusion_counts_against_its_own_agent_only(router_for, shop, encoder):
    text = "cancel the invoice for my order"

    def strengths():
        router = router_for(shop, encoder)
        ranked = router.rank(router.score([text])[0], RoutingContext())
        return {each.agent.name: each.strength for each in ranked}

    before = strengths()
    shop["orders"]["excludes"] = [text]
    after = strengths()
    assert before["orders"] > 0.2 > 0.05 > after["orders"]
    assert after["billing"] == pytest.approx(before["billing"], abs=0.03)


def test_out_of_scope_texts_are_refused(router_for, shop, encoder):
    text = "cancel my gym membership"
    assert router_for(shop, encoder).route(text).routed
    assert (
        not router_for(shop, encoder, out_of_scope=["cancel a gym membership"]).route(text).routed
    )


def test_very_long_text_is_read_at_both_ends(router_for, shop, encoder):
    router = router_for(shop, encoder, rules=[{"keywords": ["vat"], "agent": "billing"}])
    filler = "…" * 2_000_000
    for text in (f"reset my password {filler}", f"{filler} reset my password"):
        assert router.route(text).candidates[0].agent == "account"
    assert router.route(f"{filler} vat").via == "rule"


def test_an_agents_own_threshold_wins(router_for, shop):
    shop["orders"]["threshold"], shop["billing"]["threshold"] = 1, 0.01
    router, context = router_for(shop), RoutingContext()
    assert not router.decide("my parcel", context, None, threshold=0).routed
    assert router.decide("my invoice", context, None, threshold=1).routed


@pytest.mark.parametrize(
    "text", ["cancel my order and send the invoice", "取消订单，顺便开一下发票", "取消订单；开发票"]
)
@pytest.mark.parametrize("rules", [[], [{"keywords": ["invoice", "发票"], "agent": "billing"}]])
def test_two_requests_name_both_agents(router_for, shop, encoder, text, rules):
    decision = router_for(shop, encoder, rules=rules).route(text)
    assert sorted([decision.matched_agent, *(each.agent for each in decision.also)]) == [
        "billing",
        "orders",
    ]


def test_one_request_in_two_clauses_names_one_agent(router_for, shop, encoder):
    router = router_for(shop, encoder)
    for text in ("track my parcel and then cancel it", "good morning and where is my parcel"):
        decision = router.route(text)
        assert (decision.matched_agent, decision.also) == ("orders", ())


@pytest.fixture(scope="module")
def sample(encoder):
    return build_router(load_registry(REPO / "sample_registry"), encoder=encoder._encoder)


def test_texts_of_one_length_score_alike_together_and_alone(sample):
    log = (REPO / "sample_logs/queries.jsonl").read_text("utf-8").splitlines()
    texts = [json.loads(line)["query"] for line in log[:150]]
    assert sample.score(texts) == [sample.score([text])[0] for text in texts]


PIECES = st.sampled_from(["my order", "退款", " and ", "password", "?", "好的", " coupon ", "坏了"])
MESSAGES = st.lists(PIECES | st.text(max_size=5), max_size=6).map("".join)


@given(texts=st.lists(MESSAGES, max_size=8))
def test_any_text_gets_one_well_formed_decision_alone_or_in_a_batch(sample, texts):
    for text, scores in zip(texts, sample.score(texts), strict=True):
        assert scores == sample.score([text])[0]
        decision = sample.decide(text, RoutingContext(), scores)
        confidences = [each.confidence for each in decision.candidates]
        assert confidences == sorted(confidences, reverse=True)
        assert 0 <= confidences[-1] <= confidences[0] == decision.confidence <= 1
        assert len({each.agent for each in decision.candidates}) == len(confidences) <= 3
        assert decision.matched_agent in (None, decision.candidates[0].agent)
