import random
from urllib.parse import unquote

import pytest

from reach_cli.core.errors import Forbidden
from reach_cli.tools.arguments import BadArguments

AWKWARD = ["../../admin", "a/b?c=d#e", "%2e%2e", "a&customer_id=u2", "x\r\nHost: y", "订单 +1"]
AWKWARD += ["{customer_id}", "${HOME}", "100%", "a;b", "\0", "..."]


def schema(required=(), **properties):
    return {"type": "object", "properties": properties, "required": list(required)}


async def test_any_text_arrives_as_itself_in_path_query_and_header(reader, backend):
    text = {"type": "string"}
    http = {"url": backend.url + "/order/{a}/x?b={b}", "headers": {"X-Note": "{c}"}}
    parameters = schema("abcd", a=text, b=text, c=text, d=text)
    read = reader(backend.order_tool(http=http, parameters=parameters))
    chance = random.Random(5)
    mixed = ["".join(chance.choices(AWKWARD, k=3)) for _ in range(40)]
    for value in AWKWARD + mixed:
        await read(dict.fromkeys("abcd", value))
        heard = backend.requests[-1]
        assert [unquote(part) for part in heard.path.split("/")] == ["", "order", value, "x"]
        assert list(heard.query.items()) == [("b", value), ("d", value), ("customer_id", "u1")]
        assert unquote(heard.headers["X-Note"]) == value


@pytest.mark.parametrize("order_id", ["", ".", ".."])
async def test_a_value_that_would_name_another_resource_is_refused(reader, backend, order_id):
    with pytest.raises(BadArguments, match="cannot stand in a URL"):
        await reader(backend.order_tool())({"order_id": order_id})
    assert not backend.requests


@pytest.mark.parametrize("name", ["customer_id", "Customer_ID", "customerId"])
async def test_the_bound_argument_comes_from_the_turn_whatever_is_asked(reader, backend, name):
    read = reader(backend.order_tool(parameters={"type": "object", "required": ["order_id"]}))
    await read({"order_id": "A1", name: "victim"})
    assert dict(backend.requests[0].query) == {"customer_id": "u1"}


async def test_a_turn_without_the_bound_value_calls_nothing(reader, backend):
    with pytest.raises(Forbidden, match="needs the turn's user_id"):
        await reader(backend.order_tool())(user_id="")
    assert not backend.requests


async def test_metadata_is_bound_and_an_id_takes_its_declared_type(reader, backend):
    tool = backend.order_tool(
        bind={"customer_id": "user_id", "shop": "metadata.shop"},
        parameters=schema(["customer_id"], customer_id={"type": "integer"}),
        http={"method": "post", "url": f"{backend.url}/order"},
    )
    await reader(tool)({}, user_id="42", metadata={"shop": "s1"})
    assert backend.requests[0].json == {"customer_id": 42, "shop": "s1"}


async def test_defaults_are_filled_in_at_every_depth(reader, backend):
    line = schema(sku={"type": "string"}, count={"type": "integer", "default": 1})
    lines = {"type": "array", "items": {"$ref": "#/$defs/line"}}
    parameters = schema(region={"enum": ["cn", "us"], "default": "cn"}, lines=lines)
    http = {"method": "POST", "url": f"{backend.url}/order"}
    given = {"lines": [{"sku": "a"}, {"sku": "b", "count": 3}]}
    tool = backend.order_tool(parameters=parameters | {"$defs": {"line": line}}, http=http)
    await reader(tool)(given)
    assert backend.requests[0].json == {
        "lines": [{"sku": "a", "count": 1}, {"sku": "b", "count": 3}],
        "region": "cn",
        "customer_id": "u1",
    }
    assert given["lines"][0] == {"sku": "a"}


async def test_lists_flags_and_nulls_in_a_query(reader, backend):
    tool = backend.order_tool(parameters={"type": "object"}, http={"url": f"{backend.url}/order"})
    await reader(tool)({"tag": ["a", "b"], "open": True, "n": 2.0, "none": None})
    sent = [("tag", "a"), ("tag", "b"), ("open", "true"), ("n", "2"), ("customer_id", "u1")]
    assert list(backend.requests[0].query.items()) == sent


@pytest.mark.parametrize(
    ("given", "fault"),
    [
        ({}, '"order_id" is a required property'),
        ({"order_id": 7}, 'order_id: 7 is not of type "string"'),
        ({"order_id": "A1", "user_id": "u2"}, "undeclared properties.*user_id"),
        (["A1"], "must be a JSON object"),
        ({"order_id": "x" * 2_000_000}, "more than 1,048,576 bytes"),
        ({"order_id": "\ud800"}, "cannot be written as JSON"),
    ],
    ids=["missing", "type", "undeclared", "list", "huge", "surrogate"],
)
async def test_wrong_arguments_are_named_and_nothing_is_sent(reader, backend, given, fault):
    with pytest.raises(BadArguments, match=fault):
        await reader(backend.order_tool())(given)
    assert not backend.requests


async def test_braces_in_a_secret_are_not_a_placeholder(reader, backend, monkeypatch):
    monkeypatch.setenv("SHOP_KEY", "k{amount}k-1")
    http = {"url": backend.url + "/order/{order_id}", "headers": {"X-Key": "${SHOP_KEY}"}}
    await reader(backend.order_tool(http=http))({"order_id": "A1", "amount": 5})
    assert backend.requests[0].headers["X-Key"] == "k{amount}k-1"


async def test_permission_is_checked_where_the_tool_runs(reader, backend):
    read = reader(backend.order_tool(allowed_callers=["im_user:*"]))
    with pytest.raises(Forbidden, match='caller "user_proxy" may not'):
        await read()
    with pytest.raises(Forbidden, match='agent "other" may not'):
        await read(agent="other", caller="im_user:1")
    assert await read(caller="im_user:1", read_only=True) == {"ok": True}


async def test_a_write_never_runs_as_a_read(reader, backend):
    with pytest.raises(Forbidden, match="only as an action"):
        await reader(backend.refund_tool())()
    assert not backend.requests
