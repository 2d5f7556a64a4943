import asyncio

import pytest

from reach_cli.core import bounds
from tests.support.servers import served

KEYS = {
    "api_keys": [
        {"key": "web-key-1", "caller": ["app:web", "im_user:*"]},
        {"key": "app-key-2", "caller": "app:mobile", "tenant": "acme"},
        {"key": "reader-key", "role": "reader"},
    ]
}


def bearer(key):
    return {"authorization": f"Bearer {key}"}


async def test_with_keys_only_health_is_open(shop):
    async with served(shop(server=KEYS)) as server:
        assert (await server.get("/healthz")).status_code == 200
        assert (await server.get("/readyz")).status_code == 200
        assert (await server.get("/openapi.json")).status_code == 401
        assert (await server.chat("order")).status_code == 401
        assert (await server.chat("order", bearer("wrong"))).status_code == 401


async def test_a_key_decides_the_caller_and_tenant(shop, agents):
    async with served(shop(server=KEYS)) as server:
        web, app = bearer("web-key-1"), bearer("app-key-2")
        assert (await server.chat("order", web, caller="finance")).status_code == 403
        assert (await server.chat("order", app, tenant="rival")).status_code == 403
        await server.chat("order", web)
        await server.chat("order", web, caller="im_user:7")
        await server.chat("order", app)
    assert [(call["caller"], call["tenant"]) for call in agents.calls] == [
        ("app:web", None),
        ("im_user:7", None),
        ("app:mobile", "acme"),
    ]


async def test_one_caller_cannot_read_anothers_turn(shop):
    async with served(shop(server=KEYS)) as server:
        turn_id = (await server.chat("order", bearer("web-key-1"))).json()["turn_id"]
        statuses = [
            (await server.get(f"/v1/turns/{turn_id}", headers=bearer(key["key"]))).status_code
            for key in KEYS["api_keys"]
        ]
    assert statuses == [200, 404, 200]


async def test_credentials_reach_neither_agent_nor_store(shop, agents):
    metadata = {"tier": "vip", "access_token": "hunter2", "headers": [{"Cookie": "hunter2"}]}
    async with served(shop(server=KEYS), key="web-key-1") as server:
        await server.chat("order", {"cookie": "hunter2"}, metadata=metadata)
        [[stored]] = await server.gateway.services.store.read("SELECT data FROM turns")
    [call] = agents.calls
    assert call["metadata"] == {"tier": "vip", "headers": [{}]}
    for secret in ("hunter2", "web-key-1"):
        assert secret not in repr(call) + stored
    assert call["token"] not in stored


@pytest.mark.parametrize(
    "headers",
    [
        {"host": "shop.example"},
        {"host": "127.0.0.1.shop.example"},
        {"origin": "https://shop.example"},
        {"origin": "http://localhost:1"},
        {"origin": "null"},
    ],
)
async def test_without_keys_other_sites_are_refused(shop, agents, headers):
    async with served(shop()) as server:
        assert (await server.chat("order", headers)).status_code == 403
        assert (await server.chat("order", {"origin": server.url})).status_code == 200
    assert len(agents.calls) == 1


@pytest.mark.parametrize(
    ("settings", "arguments", "reason"),
    [
        ({}, ["--host", "0.0.0.0"], "beyond this machine"),
        ({"actions": {"enabled": True}}, [], "actions"),
    ],
)
def test_an_exposed_server_needs_keys(project, reach, settings, arguments, reason):
    root = project({"reach.yaml": settings, "agents/a.yaml": "name: a\ncapabilities: [a.b]"})
    ran = reach("serve", "-c", root, *arguments)
    assert ran.code == 2
    assert reason in ran.err
    assert "api_keys" in ran.err


async def test_a_caller_over_its_rate_is_told_when_to_return(shop):
    async with served(shop(safety={"caller_rate_limit": "2/min"})) as server:
        *_, third = [await server.chat("order") for _ in range(3)]
        other = await server.chat("order", caller="app:other")
    assert (third.status_code, other.status_code) == (429, 200)
    assert 0 < int(third.headers["retry-after"]) <= 60


@pytest.mark.parametrize(
    ("body", "status", "words"),
    [
        (b"{", 400, "not JSON"),
        (b'{"message": "\\ud800"}', 400, "not JSON"),
        (b"[" * 100_000, 400, "not JSON"),
        (b"[]", 422, "body"),
        (b"{}", 422, "message"),
        (b'{"message": []}', 422, "message"),
        (b'{"message": "a", "userid": "u"}', 422, 'did you mean "user_id"'),
        (b'{"message": "a", "trace_id": "a\\r\\nb: c"}', 422, "trace_id"),
        (b'{"message": "a", "metadata": {"a": %s}}' % (b"[" * 99 + b"]" * 99), 422, "metadata"),
        (b'{"message": "a", "agent_id": "order"}', 404, "order"),
    ],
    ids=range(10),
)
async def test_a_malformed_body_is_a_problem_that_names_the_field(shop, body, status, words):
    async with served(shop()) as server:
        response = await server.post("/v1/agent/chat", content=body)
    assert response.status_code == status
    assert words in response.json()["detail"]
    assert response.json()["trace_id"]


async def raw_answer(server, sent):
    reader, writer = await asyncio.open_connection("127.0.0.1", server.base_url.port)
    writer.write(sent)
    try:
        return await asyncio.wait_for(reader.read(100), 20)
    except ConnectionResetError:
        return b""
    finally:
        writer.close()


HEAD = b"POST /v1/agent/chat HTTP/1.1\r\nhost: localhost\r\n"


async def test_an_answer_with_no_body_is_sent_and_the_connection_goes_on(shop):
    async with served(shop()) as server:
        head, whole = await server.head("/healthz"), await server.get("/healthz")
    assert (head.status_code, head.content) == (200, b"")
    assert head.headers["content-length"] == str(len(whole.content))


async def test_a_large_body_is_refused_before_it_is_sent(shop):
    async with served(shop()) as server:
        declared = await raw_answer(server, HEAD + b"content-length: 99999999\r\n\r\n")
        chunk = b"%x\r\n%s\r\n" % (bounds.REQUEST_BYTES + 1, b" " * (bounds.REQUEST_BYTES + 1))
        chunked = await raw_answer(server, HEAD + b"transfer-encoding: chunked\r\n\r\n" + chunk)
        endless = await raw_answer(server, HEAD + b"x: " + b"a" * (2 * bounds.HEADER_BYTES))
    assert declared.startswith(b"HTTP/1.1 413")
    assert chunked.startswith(b"HTTP/1.1 413")
    assert endless[:12] in (b"HTTP/1.1 400", b"")


async def test_a_client_that_never_finishes_is_let_go(shop, monkeypatch):
    monkeypatch.setattr(bounds, "REQUEST_SECONDS", 0.1)
    async with served(shop()) as server:
        assert await raw_answer(server, b"") == b""
        assert await raw_answer(server, HEAD) == b""
        slow_body = await raw_answer(server, HEAD + b"content-length: 9\r\n\r\n{")
    assert slow_body.startswith(b"HTTP/1.1 408")


async def test_a_refused_body_cannot_drip_on_for_ever(shop, monkeypatch):
    monkeypatch.setattr(bounds, "REQUEST_SECONDS", 0.2)
    async with served(shop()) as server:
        reader, writer = await asyncio.open_connection(server.base_url.host, server.base_url.port)
        writer.write(HEAD + b"content-length: 99999999\r\n\r\n")
        assert b" 413 " in await reader.readline()
        writer.write(b"x")
        await asyncio.wait_for(reader.read(), 10)
        writer.close()


async def test_another_loopback_address_is_another_site(shop):
    async with served(shop()) as server:
        for host, status in (("127.0.0.2", 403), ("127.0.0.1", 200), ("localhost", 200)):
            origin = {"origin": f"http://{host}:{server.base_url.port}"}
            assert (await server.chat("order", origin)).status_code == status


async def test_a_read_only_key_changes_nothing_whatever_its_role(shop):
    root = shop(server={"api_keys": [{"key": "look-only", "role": "admin", "read_only": True}]})
    calls = [("PUT", "/v1/agents/x"), ("DELETE", "/v1/agents/x"), ("POST", "/v1/runs/x/cancel")]
    async with served(root, key="look-only") as server:
        for method, path in calls:
            refusal = (await server.request(method, path, json={})).json()
            assert (refusal["status"], refusal["detail"]) == (403, "this key is read-only")
        assert (await server.chat("order")).status_code == 200


async def test_every_endpoint_is_described_and_unknown_paths_are_problems(shop):
    async with served(shop()) as server:
        paths = (await server.get("/openapi.json")).json()["paths"]
        assert (await server.get("/")).headers["location"] == "console"
        missing, wrong_method = await server.get("/nope"), await server.get("/v1/route")
    assert {"/v1/route", "/v1/agent/chat", "/v1/chat/completions"} <= set(paths)
    assert all(operation["summary"] for path in paths.values() for operation in path.values())
    for path in ("/v1/agent/chat", "/v1/chat/completions"):
        content = paths[path]["post"]["responses"]["2XX"]["content"]
        assert set(content) == {"application/json", "text/event-stream"}
    assert paths["/v1/route"]["post"]["security"] == []
    assert (missing.json()["status"], wrong_method.json()["status"]) == (404, 405)
    assert wrong_method.json()["help"] == "use POST"
