import json
import re

import pytest

TOOL = {
    "name": "order",
    "description": "Look up one order.",
    "behavior": "read_only",
    "parameters": {"type": "object", "properties": {"id": {"type": "string"}}, "required": ["id"]},
    "bind": {"customer_id": "user_id"},
    "http": {"url": "https://shop.example.com/orders/{id}"},
}


@pytest.fixture
def findings(project, reach):
    """The R5 findings, and the R1 ones, for tools that one `openai` agent has."""

    def validate(*changes):
        tools = [TOOL | change for change in changes]
        agent = {
            "name": "orders",
            "capabilities": ["order.track"],
            "channels": [{"type": "openai", "model": "m"}],
            "tools": [tool["name"] for tool in tools],
        }
        files = {f"tools/t{n}.yaml": tool for n, tool in enumerate(tools)}
        settings = {"routing": {"strategy": "rules_only"}}
        root = project({"reach.yaml": settings, "agents/a.yaml": agent, **files})
        found = reach("validate", "-c", root, "--format", "json").json["diagnostics"]
        return [f"{d['code']} {d['message']}" for d in found if d["code"][1] in "15"]

    return validate


def with_id(**schema):
    return {"parameters": TOOL["parameters"] | {"properties": {"id": schema}}}


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        (with_id(type="text"), 'R501.*"text" is not allowed here'),
        (with_id(type="string", required=True), "R501.*true is not of type"),
        (with_id(pattern="("), "R501"),
        (with_id(type="string", default=5), 'R501 the default of "id"'),
        (with_id(**{"$ref": "file:///etc/hostname"}), "R501"),
        (with_id(**{"$ref": "#/$defs/gone"}), "R501"),
        ({"parameters": TOOL["parameters"] | {"type": "array"}}, "R501.*not an object"),
        ({"parameters": TOOL["parameters"] | {"properties": ["id"]}}, "R501"),
        ({"bind": {}}, "R502.*whose data"),
        ({"bind": {"customer_id": "userid"}}, "R502.*cannot be bound"),
        ({"http": {"url": "https://{id}.example.com/"}}, "R503.*choose the host"),
        ({"http": {"url": "${SHOP}{id}"}}, "R503.*choose the host"),
        ({"http": {"url": "https://x.example.com/{ID}"}}, 'R503 there is no argument "ID"'),
        ({"parameters": {"properties": {"id": {}}}}, "R503.*optional"),
        ({"approval": "required"}, "R504.*`approval` would do nothing"),
        ({"http": {"method": "DELETE", "url": "https://x.example.com"}}, "R504 DELETE"),
        ({"description": "查询10.0.3.7上的订单"}, "R507.*internal address"),
        ({"description": "Calls orders.svc.cluster.local"}, "R507.*internal host"),
        ({"description": "See http://orders-db/admin"}, "R507.*internal host"),
        (with_id(description="send api_key=8f3kq0z1x7m2"), "R507.*a secret"),
        ({"description": "数据库密码是abc123456"}, "R507.*a secret"),
        ({"http": None}, "R508.*cannot be called"),
        ({"behavior": "write"}, "R508.*actions are off"),
        ({"result": {"fields": {"a": "a..b"}}}, "R104.*not valid JMESPath"),
        ({"result": {"success": "ok && !error.code"}}, "R104.*takes only the first name"),
        ({"identified_by": "order"}, 'R503 there is no argument "order"'),
        ({"result": {"timezone": "Beijing"}}, 'R104.*no time zone "Beijing"'),
    ],
)
def test_each_mistake_gives_one_finding(findings, change, expected):
    [found] = findings(change)
    assert re.match(expected, found)
    assert "8f3k" not in found


@pytest.mark.parametrize(
    "description",
    [
        "Look up an order by id, in version 1.2.3.4 of https://api.example.com/docs.",
        "Returns a page token: pass it back. Reset a password for a local customer.",
    ],
)
def test_a_sound_tool_gives_none(findings, description):
    assert findings({"description": description}) == []


@pytest.mark.parametrize(
    ("one", "other", "overlap"),
    [
        ("根据订单号查询订单状态、物流信息和预计送达时间", "查询物流信息和预计送达时间", True),
        ("根据订单号查询订单状态、处理进度", "查询物流轨迹、快递位置、预计送达时间", False),
        ("Get the current status of an order by its id", "Gets current status of order", True),
        ("Look up an order's shipping status and ETA", "Look up order shipping status.", True),
        ("Find orders.", "find orders", True),
        ("Look up an order's status", "Look up a customer's address", False),
    ],
)
def test_overlapping_descriptions(findings, one, other, overlap):
    found = findings({"description": one}, {"name": "parcel", "description": other})
    assert [each[:4] for each in found] == ["R506"] * overlap


def test_names_that_a_model_cannot_tell_apart(findings):
    [found] = findings({"name": "查单"}, {"name": "退款", "description": "Refund."})
    assert found.startswith("R505")


def test_a_real_servers_tools_raise_no_false_alarm(findings, shared):
    listed = json.loads((shared / "data/imports/tools/mcp_tools_list_zerno.json").read_text())
    tools = [
        {"name": t["name"], "description": t["description"], "parameters": t["inputSchema"]}
        for t in listed["tools"]
    ]
    assert findings(*(tool | {"http": {"url": "https://x.example.com"}} for tool in tools)) == []
