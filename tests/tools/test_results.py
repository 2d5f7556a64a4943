import pytest

from reach_cli.core.errors import CallFailed, Invalid
from tests.support.scripted_server import respond

ORDER = {"状态": "已发货", "card": "4111", "ship": {"city": "杭州", "phone": "1"}, "lines": [1, 2]}


async def test_only_the_declared_fields_are_kept_in_their_order(reader, backend):
    backend.on("order", ORDER, [ORDER])
    read = reader(backend.order_tool(result=["ship.city", "状态", "absent"]))
    kept = {"ship.city": "杭州", "状态": "已发货", "absent": None}
    assert list((await read()).items()) == list(kept.items())
    assert await read() == [kept]


async def test_a_field_may_be_an_expression(reader, backend):
    backend.on("order", ORDER)
    assert await reader(backend.order_tool(result={"fields": {"n": "length(lines)"}}))() == {"n": 2}


async def test_text_cannot_slip_past_the_declared_fields(reader, backend):
    backend.on("order", respond(200, b"card 4111"))
    with pytest.raises(CallFailed, match="not a JSON object"):
        await reader(backend.order_tool(result=["status"]))()


async def test_an_answer_is_read_in_its_own_charset(reader, backend):
    body = '{"状态": "已发货"}'.encode("gbk")
    backend.on("order", respond(200, body, Content_Type="application/json; charset=GBK"))
    assert await reader(backend.order_tool())() == {"状态": "已发货"}


async def test_every_way_of_writing_one_time_gives_the_same_result(reader, backend):
    written = ["2026-03-01 20:00:00", "2026/3/1 20:00", "2026-03-01T12:00:00Z", 1772366400]
    written += ["Sun, 01 Mar 2026 12:00:00 GMT", "2026-03-01 07:00:00-0500", "1772366400000"]
    backend.on("order", {"at": written, "phone": 1772366400, "day": "2026-03-01"})
    result = await reader(backend.order_tool(result={"times": "at", "timezone": "Asia/Shanghai"}))()
    assert result["at"] == ["2026-03-01T20:00:00+08:00"] * len(written)
    assert (result["phone"], result["day"]) == (1772366400, "2026-03-01")


async def test_a_zone_is_never_guessed(reader, backend):
    backend.on("order", {"a": "2026-03-01 20:00", "b": "2026-03-01 20:00Z", "c": "2026-13-45 9:00"})
    assert await reader(backend.order_tool())() == {
        "a": "2026-03-01 20:00",
        "b": "2026-03-01T20:00:00+00:00",
        "c": "2026-13-45 9:00",
    }
    with pytest.raises(Invalid, match='"a" as a time without an offset'):
        await reader(backend.order_tool(result={"times": ["a"]}))()


async def test_a_failure_inside_a_200_is_a_failure(reader, backend):
    backend.on("order", {"errcode": 40001})
    with pytest.raises(CallFailed, match="reported a failure"):
        await reader(backend.order_tool(result={"success": "errcode == `0`"}))()


@pytest.mark.parametrize("first_page", [0, 1])
async def test_pages_are_gathered_even_if_the_server_caps_their_size(reader, backend, first_page):
    rows = [{"id": n, "secret": n} for n in range(5)]

    def page(request):
        start = (int(request.query["p"]) - first_page) * 2
        return {"rows": rows[start : start + 2]}

    backend.on("order", page)
    paging = {"type": "page", "parameter": "p", "items": "rows", "size_parameter": "n"}
    tool = backend.order_tool(paging=paging | {"first_page": first_page}, result=["id"])
    assert await reader(tool)() == {"items": [{"id": n} for n in range(5)], "truncated": False}
    assert backend.requests[0].query["n"] == "50"


@pytest.mark.parametrize(
    ("cursors", "items", "truncated"),
    [(["a", "b", None], 3, False), (["a", "b", "c", "d"], 3, True), (["a", "a"], 2, True)],
    ids=["ends", "bounded", "loops"],
)
async def test_cursor_paging_stops(reader, backend, cursors, items, truncated):
    backend.on("order", *({"rows": [n], "next": cursor} for n, cursor in enumerate(cursors)))
    paging = {"type": "cursor", "parameter": "c", "items": "rows", "next": "next", "max_pages": 3}
    result = await reader(backend.order_tool(paging=paging))()
    assert result == {"items": list(range(items)), "truncated": truncated}
    assert [each.query.get("c") for each in backend.requests] == [None, *cursors][:items]
