import asyncio
import os
import signal
import socket
import sys
from contextlib import suppress

import pytest
import uvicorn
from starlette.responses import Response

from reach_cli.core.errors import CallFailed, CallTimedOut
from tests.support import mcp_shop
from tests.support.backend import KEYS, shop_files
from tests.support.servers import eventually, served


@pytest.fixture
async def shop():
    """The SDK's server over HTTP; `statuses` are given first, in place of its answers to calls."""

    class Shop:
        def __init__(self):
            self.refunds, self.statuses, self.tokens = [], [], []
            self.app = mcp_shop.build(self.refunds).streamable_http_app()

        async def __call__(self, scope, receive, send):
            headers, app = dict(scope.get("headers", ())), self.app
            if headers.get(b"mcp-method") == b"tools/call":
                self.tokens.append(headers.get(b"authorization"))
                app = Response(status_code=self.statuses.pop(0)) if self.statuses else app
            await app(scope, receive, send)

    app = Shop()
    with socket.create_server(("127.0.0.1", 0)) as listener:
        app.url = f"http://127.0.0.1:{listener.getsockname()[1]}/mcp"
        config = uvicorn.Config(app, log_config=None, timeout_graceful_shutdown=1)
        server = uvicorn.Server(config)
        running = asyncio.create_task(server.serve([listener]))
        await eventually(lambda: server.started)
        yield app
        server.should_exit = True
        await running


def over_mcp(tool, /, **server):
    return {name: value for name, value in tool.items() if name != "http"} | {"mcp": server}


async def test_a_program_serves_every_call_and_is_started_again_if_it_dies(reader, backend):
    command = [sys.executable, mcp_shop.__file__]
    tool = over_mcp(backend.order_tool(), command=command, tool="orders.get", env={"SHOP": "west"})
    read = reader(tool)
    results = await asyncio.gather(*(read() for _ in range(10)))
    [pid] = {result.pop("pid") for result in results}
    assert results[0] == {"order": "A1", "for": "u1", "shop": "west"}
    os.kill(pid, signal.SIGKILL)
    second = (await read())["pid"]
    assert second != pid
    await read.toolbox.close()
    with pytest.raises(ProcessLookupError):
        os.kill(second, 0)


async def test_a_program_that_a_reload_replaced_is_stopped(reader, backend):
    command = [sys.executable, mcp_shop.__file__]
    read = reader(over_mcp(backend.order_tool(), command=command, tool="orders.get"))
    pid, reloaded = (await read())["pid"], reader(backend.order_tool()).registry
    await read.toolbox.tidy(reloaded)  # A call may still be on its way.
    await read.clock.sleep(60)
    await read.toolbox.tidy(read.registry)
    assert (await read())["pid"] == pid
    await read.clock.sleep(60)
    await read.toolbox.tidy(reloaded)

    def has_gone():
        with suppress(ProcessLookupError):
            return os.kill(pid, 0)
        return True

    await eventually(has_gone)


@pytest.mark.parametrize("way", ["url", "command"])
async def test_an_answer_has_a_limit(reader, backend, shop, way):
    server = {"url": shop.url, "command": [sys.executable, mcp_shop.__file__]}[way]
    tool = over_mcp(backend.order_tool(), tool="orders.get", timeout_ms=30_000, **{way: server})
    read = reader(tool)
    with pytest.raises(CallFailed, match="more than 8 MiB"):
        await read({"order_id": "3000000"})
    assert len((await read({"order_id": "500000"}))["shop"]) == 500_000


async def test_a_program_that_does_not_exist_is_named(reader, backend):
    with pytest.raises(CallFailed, match="cannot be started") as failure:
        await reader(over_mcp(backend.order_tool(), command=["./no-such-program"]))()
    assert (failure.value.place.path, failure.value.maybe_sent) == ("tools/order.yaml", False)


async def test_over_http_with_faults_and_a_revoked_token(reader, backend, shop):
    backend.on("token", {"access_token": "t1"}, {"access_token": "t2"})
    oauth = {"token_url": f"{backend.url}/token", "client_id": "id", "client_secret": "s"}
    tool = backend.order_tool(oauth=oauth, result=["for"])
    read = reader(over_mcp(tool, url=shop.url, tool="orders.get"))
    shop.statuses += [503, 401]
    assert await read() == {"for": "u1"}
    assert shop.tokens == [b"Bearer t1", b"Bearer t1", b"Bearer t2"]
    with pytest.raises(CallFailed, match="no such order"):
        await read({"order_id": "missing"})
    assert len(shop.tokens) == 4


async def test_a_slow_call_times_out(reader, backend, shop):
    tool = over_mcp(backend.order_tool(retries=0), url=shop.url, tool="orders.get", timeout_ms=100)
    with pytest.raises(CallTimedOut):
        await reader(tool)({"order_id": "slow"})


async def test_a_server_that_is_down_was_sent_nothing(reader, backend):
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{held.getsockname()[1]}/mcp"
        with pytest.raises(CallFailed, match="could not connect") as failure:
            await reader(over_mcp(backend.order_tool(retries=0), url=url))()
    assert (failure.value.maybe_sent, failure.value.passing) == (False, True)


async def test_a_write_succeeds_is_refused_or_is_left_unknown(project, agents, backend, shop):
    agents.answers["orders"] = lambda body: {
        "reply_text": "Done.",
        "actions": [{"tool": "refund", "arguments": {"order_id": body["message"]}}],
    }
    tool = over_mcp(backend.refund_tool(approval="none"), url=shop.url, refusals="No such")
    root = project(shop_files(agents.declare("orders", "order.refund"), tool))
    async with served(root, KEYS["user"]) as client:
        actions = []
        for order in ("A1", "missing", "crash"):
            [action_id] = (await client.chat(order, user_id="u1")).json()["action_ids"]
            actions.append((await client.get(f"/v1/actions/{action_id}")).json())
    assert [action["status"] for action in actions] == ["success", "failed", "unknown"]
    assert actions[0]["result"] == "refunded"
    keys = [meta["reach/idempotency_key"] for meta in shop.refunds]
    assert keys == [actions[0]["id"], actions[2]["id"]]
