import pytest


@pytest.fixture
def route(reach, write_project, shop):
    rules = [
        {"keywords": ["vat"], "agent": "billing"},
        {
            "keywords": ["vat"],
            "agent": "orders",
            "when": {"metadata": {"tier": "vip"}},
            "priority": 1,
        },
    ]
    return lambda *arguments: reach("route", *arguments, "-c", write_project(shop, rules=rules))


def test_json_is_a_decision(route):
    decision = route("where is my parcel now", "--format", "json").json
    assert (decision["matched_agent"], decision["via"]) == ("orders", "semantic")
    assert decision["candidates"][0] == {
        "agent": "orders",
        "capability": "order.track",
        "confidence": decision["confidence"],
    }


def test_a_refusal_lists_its_candidates(route):
    ran = route("tell me a joke")
    assert (ran.code, ran.out.splitlines()[0]) == (0, "refused: no agent reached its threshold")
    assert "  3. " in ran.out


def test_explain_points_at_the_nearest_example(route, shop, write_project):
    lines = (write_project(shop) / "agents/orders.yaml").read_text("utf-8").splitlines()
    line = next(at for at, text in enumerate(lines, 1) if "where is my parcel" in text)
    out = route("where is my parcel now", "--explain").out
    assert "orders (order.track): chosen" in out
    assert out.splitlines()[3].endswith(f"agents/orders.yaml:{line}")
    assert "less likely than orders" in out


def test_explain_says_what_kept_the_best_agent_out(route, shop):
    shop["orders"]["threshold"] = 1
    shop["billing"]["access_policy"] = {"allowed_callers": ["staff:*"]}
    assert "below its own threshold of 1" in route("my parcel", "--explain").out
    assert "not among its allowed callers" in route("send me the invoice", "--explain").out


def test_explain_shows_the_rule_and_those_that_it_beat(route):
    out = route("vat", "--metadata", "tier=vip", "--explain").out
    assert out.startswith("orders")
    assert "--> reach.yaml:" in out
    assert "also matches" in out


def test_a_session_can_be_tried(route):
    assert route("ok", "--after", "billing").out.startswith("billing")
    assert 'did you mean "billing"' in route("ok", "--after", "biling").err


def test_examples_cannot_control_the_terminal(route, shop):
    shop["orders"]["examples"] = ["parcel \x1b]0;title\x07"]
    assert "\x1b" not in route("parcel title", "--explain").out
