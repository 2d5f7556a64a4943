import pytest

from reach_cli.core.chat_model import Completion
from reach_cli.core.decision import RoutingContext
from reach_cli.core.errors import CallFailed, CallTimedOut

TEXT = "the order invoice"


class Scripted:
    def __init__(self, answer):
        self.answer = answer

    async def complete(self, messages):
        self.messages = messages
        if isinstance(self.answer, Exception):
            raise self.answer
        return Completion(self.answer)


@pytest.fixture
def router(router_for, shop):
    shop["account"]["access_policy"] = {"allowed_callers": ["staff:*"]}
    return router_for(
        shop, llm={"model": "any", "band": [0.05, 0.99]}, semantic={"threshold": 0.99}
    )


def test_only_the_band_is_unsure(router, router_for, shop):
    assert router.is_unsure(router.route(TEXT))
    for text in ("查单", "???", "reset my password"):
        assert not router.is_unsure(router.route(text)), text
    assert not router_for(shop).is_unsure(router.route(TEXT))


@pytest.mark.parametrize(
    ("answer", "agents"),
    [
        ("orders", ["orders"]),
        (' "Billing".\n', ["billing"]),
        ("<think>billing?</think>orders", ["orders"]),
        ("orders, billing", ["orders", "billing"]),
    ],
)
async def test_the_model_chooses_among_the_candidates(router, answer, agents):
    model = Scripted(answer)
    decision = await router.consult(TEXT, RoutingContext(), router.route(TEXT), model)
    assert [decision.matched_agent, *(each.agent for each in decision.also)] == agents
    assert decision.via == "llm"
    assert model.messages[-1] == {"role": "user", "content": TEXT}
    assert "account" not in model.messages[0]["content"]


@pytest.mark.parametrize(
    "answer",
    ["", "none", "refunds", "account", "I think orders", CallTimedOut("slow"), CallFailed("down")],
)
async def test_anything_else_is_no_match(router, answer):
    before = router.route(TEXT)
    assert await router.consult(TEXT, RoutingContext(), before, Scripted(answer)) == before
