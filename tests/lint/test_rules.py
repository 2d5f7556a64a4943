"""Each case changes one thing in a registry that has no finding."""

import copy

import pytest

from reach_cli.config.project import read_files
from reach_cli.config.writing import to_yaml
from reach_cli.lint.catalogue import catalogue
from reach_cli.lint.run import lint

ORDER = {
    "name": "order_agent",
    "description": "处理订单查询、物流跟踪。不处理发票。",
    "capabilities": ["order.query"],
    "aliases": ["查单"],
    "examples": ["我的快递到哪了", "快递什么时候到", "快递到了没有", "Where is my parcel?"],
    "channels": [{"endpoint": "http://127.0.0.1:9001/order"}],
}
BILLING = {
    "name": "billing_agent",
    "description": "Issues invoices for smart locks. Does not handle anything about parcels.",
    "capabilities": ["billing.invoice"],
    "examples": [
        "我要开发票",
        "抬头写错了",
        "Send me an invoice",
        "I need a receipt",
        "VAT number",
    ],
    "channels": [{"endpoint": "${BILLING_URL}", "api_key": "${BILLING_KEY}"}],
}


def rules(*listed):
    return {"routing": {"rules": [{"agent": "order_agent", **rule} for rule in listed]}}


def transport(**fields):
    return {"channels": [{"endpoint": "http://billing", **fields}]}


def callers(*names):
    return {"access_policy": {"allowed_callers": list(names)}}


def example(text):
    return {"examples": [*BILLING["examples"], text]}


@pytest.fixture
def findings(tmp_path):
    def check(billing=None, settings=None, order=None):
        files = {
            "reach.yaml": settings or {},
            "agents/1.yaml": {**copy.deepcopy(ORDER), **(order or {})},
            "agents/2.yaml": billing
            if isinstance(billing, str)
            else {**BILLING, **(billing or {})},
        }
        texts = {name: it if isinstance(it, str) else to_yaml(it) for name, it in files.items()}
        return lint(*read_files(tmp_path, texts))

    return check


FAULTS = [
    ("R101", "name: [", None, "not valid YAML"),
    ("R102", to_yaml(BILLING) + "name: b\n", None, '"name" stands twice'),
    ("R103", {"alias": ["x"]}, None, 'did you mean "aliases"'),
    ("R103", {"acess_policy": None}, None, 'did you mean "access_policy"'),
    ("R104", {"access_policy": {"rate_limit": "120/fortnight"}}, None, "is not a rate"),
    ("R105", {"name": None}, None, 'needs the key "name"'),
    ("R106", "name: refund\nturns: []", None, "scenarios/"),
    ("R106", "- name: a\n- name: b", None, "its own file"),
    ("R106", "\n", None, "empty"),
    ("R108", None, {"lint": {"ignore": ["R999"]}}, 'no rule "R999"'),
    ("R108", None, {"lint": {"ignore": ["R206"]}}, "cannot be ignored"),
    ("R109", transport(endpoint="${BILLING-URL}"), None, "${NAME}"),
    ("R109", transport(api_key="$BILLING_KEY"), None, "${NAME}"),
    ("R110", to_yaml(BILLING) + "aliases: [开票，收据]", None, "[开票, 收据]"),
    ("R201", {"name": "Billing Agent"}, None, '"billing_agent"'),
    ("R201", {"name": "None"}, None, "reserved"),
    ("R202", {"name": "Order_Agent"}, None, "two agents"),
    ("R203", {"capabilities": ["billing_invoice"]}, None, 'did you mean "billing.invoice"'),
    ("R204", {"capabilities": ["b.a", "b.a"]}, None, "listed twice"),
    ("R204", {"capabilities": ["order.query"], "cost_rank": 1}, None, "give order_agent a cost"),
    ("R205", {"capabilities": []}, None, "no capability"),
    ("R206", {"backup": "ordr_agent"}, None, 'did you mean "order_agent"'),
    ("R206", None, rules({"keywords": "x", "agent": "ghost"}), 'no agent "ghost"'),
    ("R207", None, rules({"keywords": "x", "capability": "order_query"}), '"order.query"'),
    ("R207", None, rules({"keywords": "x", "capability": "billing.invoice"}), "does not own"),
    ("R208", callers("order_agnet"), None, 'did you mean "order_agent"'),
    ("R209", callers("warehouse"), None, 'no caller "warehouse"'),
    ("R209", None, rules({"when": {"caller": "warehouse"}}), 'no caller "warehouse"'),
    ("R210", {"tools": ["refund"]}, None, 'no tool "refund"'),
    ("R210", {"capabilities": [{"id": "b.a", "workflow": "w"}]}, None, 'no workflow "w"'),
    ("R211", {"backup": "billing_agent"}, None, "its own backup"),
    ("R212", None, {"routing": {"fallback": {"action": "default_agent"}}}, "names no agent"),
    ("R213", {"access_policy": {"allowed_callers": None}}, None, "everyone or nobody"),
    ("R301", {"aliases": ["查單！"]}, None, "same alias"),
    ("R302", example("where is my PARCEL"), None, "same example"),
    ("R302", example("查单"), None, "same example"),
    ("R303", example("hi, where's my parcel please"), None, "nearly the same"),
    ("R303", example("请问快递到哪里了"), None, "nearly the same"),
    ("R304", example("快递到底什么时候能到我家"), None, 'to agent "order_agent"'),
    ("R305", {"description": "强大的助手。不处理物流。"}, None, '"强大"'),
    ("R305", {"description": "Handles all kinds of bills. Not parcels."}, None, "all kinds of"),
    ("R306", {"description": "Issues invoices."}, None, "no boundary clause"),
    ("R307", {"examples": ["我要开发票"]}, None, "too few examples: 1"),
    ("R308", {"excludes": ["vat number!"]}, None, "excludes"),
    ("R308", None, {"routing": {"out_of_scope": ["查单"]}}, "out_of_scope"),
    ("R309", None, {"routing": {"semantic": {"threshold_model": "none"}}}, 'the model "none"'),
    ("R310", None, rules({"keywords": "发票"}), 'a rule sends "我要开发票"'),
    ("R401", transport(endpoint="localhost:9001/b"), None, "does not start with http"),
    ("R401", transport(endpoint="htp://billing"), None, 'scheme is "htp"'),
    ("R401", transport(endpoint="http://billing:port"), None, "port"),
    ("R401", transport(endpoint="${URL:-http:///b}"), None, "no host"),
    ("R401", None, {"registry": {"base_url": "/agents"}}, "base_url"),
    ("R402", transport(endpoints=[{"weight": -1}, {"weight": 2}]), None, "negative"),
    ("R402", transport(endpoints=[{"weight": 0}]), None, "every weight"),
    ("R403", None, rules({"pattern": "(?!a)b"}), "no lookaround"),
    ("R403", None, rules({"pattern": "ORD("}), "missing )"),
    ("R404", None, rules({"when": {}}), "no condition"),
    ("R404", None, rules({"keywords": "x", "agent": None}), "nowhere"),
    ("R405", transport(api_key="sk-123"), None, "${API_KEY}"),
    ("R405", transport(api_key="${KEY:-sk-123}"), None, "secret"),
    ("R405", transport(headers={"Authorization": "Bearer abc"}), None, "secret"),
    ("R405", None, {"state": {"url": "postgresql://me:pw@db/reach"}}, "secret"),
    ("R406", None, rules({"keywords": "退款"}, {"keywords": "退款进度"}), "never wins"),
    ("R406", None, rules({"keywords": "x"}, {"keywords": "X", "priority": 1}), "never wins"),
    ("R406", None, rules({"pattern": r"\d+"}, {"keywords": "12306"}), "never wins"),
    (
        "R406",
        None,
        rules({"when": {"channel": ["a", "b"]}}, {"keywords": "x", "when": {"channel": "a"}}),
        "never wins",
    ),
    (
        "R406",
        None,
        rules({"keywords": "pay"}, {"keywords": ["pay now", "y"], "agent": "billing_agent"}),
        'keyword "pay now"',
    ),
    ("R407", {"channels": None}, None, "no transport"),
    ("R407", transport(endpoint="/billing"), None, "base_url"),
    ("R407", transport(type="openai"), None, "no model"),
    ("R408", None, rules({"pattern": r"\b退款\b"}), "next to Chinese"),
]


@pytest.mark.parametrize(("code", "billing", "settings", "said"), FAULTS)
def test_a_fault_gets_its_finding_and_no_other(findings, code, billing, settings, said):
    found = findings(billing, settings)
    assert [each.code for each in found] == [code]
    assert said in f"{found[0].message} {found[0].help}"


def test_every_rule_on_files_names_wording_and_routing_has_a_case():
    assert {code for code in catalogue() if code < "R5"} == {"R107", *(case[0] for case in FAULTS)}


@pytest.mark.parametrize(
    ("billing", "settings"),
    [
        (None, None),
        ({"name": "账单助手"}, None),
        (callers("user_proxy", "order_agent", "im_user:*", "slack:U1"), None),
        (callers("warehouse"), {"server": {"api_keys": [{"key": "${K}", "caller": "warehouse"}]}}),
        ({"description": "Issues invoices.", "excludes": ["Where is my parcel?"]}, None),
        ({"description": "", "examples": None}, {"routing": {"strategy": "rules_only"}}),
        (example("Where is my invoice?"), None),
        (transport(endpoint="billing/v1"), {"registry": {"base_url": "http://[::1]:80"}}),
        (transport(headers={"Accept": "text/plain", "Authorization": "Bearer ${T}"}), None),
        (None, {"state": {"url": "postgresql://me:${PASSWORD}@db/reach"}}),
        (None, rules({"keywords": "pay"}, {"keywords": "payment"})),
        (None, rules({"keywords": "退款进度"}, {"keywords": "退款"})),
        (None, rules({"keywords": "退款", "when": {"tenant": "a"}}, {"keywords": "退款"})),
        (None, rules({"keywords": "退款", "pattern": "ORD"}, {"keywords": "退款"})),
        (None, rules({"pattern": "^退款$"}, {"keywords": "退款"})),
        ({"description": "Bills."}, {"lint": {"ignore": ["r306"]}}),
        ({"capabilities": ["invoice"]}, {"lint": {"ignore": ["capability-id"]}}),
    ],
)
def test_what_is_sound_gets_no_finding(findings, billing, settings):
    assert findings(billing, settings) == []


def test_a_pool_shares_capabilities_aliases_and_examples(findings):
    assert findings({**ORDER, "name": "large", "cost_rank": 2}, order={"cost_rank": 1}) == []


@pytest.mark.parametrize(
    ("billing", "settings"),
    [
        ("name: billing_agent\n\tx", rules({"keywords": "x", "agent": "billing_agent"})),
        ({"channels": None, "chanels": BILLING["channels"]}, None),
        ({"channels": "http://billing"}, None),
        ({"description": ["a"]}, None),
        ({"examples": {"a": "b"}}, None),
        ({"capabilities": None}, rules({"keywords": "x", "agent": "billing_agent"})),
        (None, rules({"keywords": {"a": "b"}})),
        (None, rules({"keywords": "x", "when": {"colour": "red"}}, {"keywords": "x"})),
    ],
)
def test_a_fault_brings_no_false_finding_in_its_wake(findings, billing, settings):
    assert len(findings(billing, settings)) == 1


def test_a_fault_hides_no_other_finding_in_its_file(findings):
    found = findings({"threshold": "high", "description": "Bills.", "backup": "ghost"})
    assert {each.code for each in found} == {"R104", "R206", "R306"}


def test_a_shared_example_shows_both_places(findings):
    (found,) = findings(example("我的快递到哪了"))
    assert [str(found.place), str(found.related[0][0])] == ["agents/2.yaml:11", "agents/1.yaml:8"]
