"""Against the official SDK's server."""

import asyncio
import socket
from contextlib import asynccontextmanager

import pytest
import uvicorn
from a2a.helpers import new_task_from_user_message, new_text_message, new_text_part, new_url_part
from a2a.server.agent_execution import AgentExecutor
from a2a.server.request_handlers import DefaultRequestHandler
from a2a.server.routes import create_jsonrpc_routes
from a2a.server.tasks import InMemoryTaskStore, TaskUpdater
from a2a.types import AgentCapabilities, AgentCard
from starlette.applications import Starlette
from starlette.responses import JSONResponse

from reach_cli.core.errors import CallFailed
from reach_cli.core.message import File
from reach_cli.core.reply import Attachment
from tests.support.dispatching import agent


class Travel(AgentExecutor):
    def __init__(self):
        self.heard = []

    async def execute(self, context, event_queue):
        self.heard.append(context.message)
        text = context.get_user_input()
        if text == "hello":
            return await event_queue.enqueue_event(new_text_message("你好"))
        task = context.current_task or new_task_from_user_message(context.message)
        if not context.current_task:
            await event_queue.enqueue_event(task)
        updater = TaskUpdater(event_queue, task.id, task.context_id)
        await updater.start_work(updater.new_agent_message([new_text_part("thinking")]))
        if text == "book":
            await updater.add_artifact([new_text_part("Two flights.")])
            return await updater.requires_input(
                updater.new_agent_message([new_text_part("Which?")])
            )
        if text == "fail":
            return await updater.failed(updater.new_agent_message([new_text_part("no seats")]))
        await updater.add_artifact([new_text_part("Booked ")], "ticket")
        pdf = new_url_part("https://example.com/t.pdf", filename="t.pdf")
        await updater.add_artifact([new_text_part(text), pdf], "ticket", append=True)
        return await updater.complete()

    async def cancel(self, context, event_queue):
        raise NotImplementedError


def only_old(app):
    async def refusing(scope, receive, send):
        refusal = JSONResponse({"error": {"code": -32601, "message": "Method not found"}})
        is_new = (b"a2a-version", b"1.0") in scope["headers"]
        await (refusal if is_new else app)(scope, receive, send)

    return refusing


@asynccontextmanager
async def sdk_server(executor, streaming, version):
    card = AgentCard(name="travel", capabilities=AgentCapabilities(streaming=streaming))
    handler = DefaultRequestHandler(
        agent_executor=executor, task_store=InMemoryTaskStore(), agent_card=card
    )
    app = Starlette(routes=create_jsonrpc_routes(handler, "/", enable_v0_3_compat=version == "0.3"))
    if version == "0.3":
        app = only_old(app)
    server = uvicorn.Server(uvicorn.Config(app, log_config=None, lifespan="off"))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        serving = asyncio.create_task(server.serve([listener]))
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}/"
        finally:
            server.should_exit = True
            await serving


@pytest.mark.parametrize(
    ("version", "mode"),
    [
        ("1.0", "whole"),
        ("1.0", "streamed"),
        ("1.0", "streamed from a server that cannot"),
        ("0.3", "whole"),
        ("0.3", "streamed"),
    ],
)
async def test_a_conversation(desk, version, mode):
    travel, pieces = Travel(), []
    on_text = None if mode == "whole" else pieces.append
    async with sdk_server(travel, mode == "streamed", version) as url:
        shop = desk(agent(url=url, transport={"type": "a2a"}))

        photo = File("a.png", "image/png", data="AAAA")
        hello = await shop.ask("hello", on_text=on_text, user_id="alice", files=(photo,))
        assert hello.reply_text == "你好"
        assert travel.heard[0].metadata["reach"]["user_id"] == "alice"
        assert travel.heard[0].parts[1].raw == b"\0\0\0"

        asked = await shop.ask("book", on_text=on_text)
        assert (asked.reply_text, asked.need_followup) == ("Two flights.\n\nWhich?", True)

        pieces.clear()
        booked = await shop.ask("the first", on_text=on_text, state=asked.state)
        assert (booked.reply_text, booked.need_followup) == ("Booked the first", False)
        assert booked.attachments == (
            Attachment("link_card", "t.pdf", url="https://example.com/t.pdf"),
        )
        assert pieces == (["Booked ", "the first"] if mode == "streamed" else [])
        assert travel.heard[-1].task_id == asked.state["task_id"]
        assert booked.state == {"context_id": asked.state["context_id"]}

        for stale in (asked.state, {**asked.state, "task_id": "forgotten"}):
            assert (await shop.ask("B", on_text=on_text, state=stale)).reply_text == "Booked B"

        error = await shop.fails(CallFailed, "fail", on_text=on_text)
        assert "left its task failed: no seats" in error.message
        assert len(travel.heard) == 6


async def test_something_that_is_not_a2a_is_named(desk, scripted):
    old = {"error": {"code": -32601, "message": "Method not found"}}
    server = await scripted({"reply_text": "hi"}, {"result": {"task": {"id": "1"}}}, old)
    shop = desk(agent(url=server.url, transport={"type": "a2a"}))
    assert '"result" has neither' in (await shop.fails(CallFailed)).message
    assert '"result.task.status" is missing' in (await shop.fails(CallFailed)).message
    assert "JSON-RPC URL" in (await shop.fails(CallFailed)).help


async def test_the_refusals_of_the_old_sdk_are_understood(desk, scripted):
    def refusal(code, message):
        return {"error": {"code": code, "message": message}}

    server = await scripted(
        refusal(-32601, "Method not found"),
        refusal(-32603, "Streaming is not supported by the agent"),
        refusal(-32602, "Task 7 is in terminal state: completed"),
        {"result": {"kind": "message", "parts": [{"kind": "text", "text": "hi"}]}},
        refusal(-32603, "Internal error"),
    )
    shop = desk(agent(url=server.url, transport={"type": "a2a"}))
    assert (await shop.ask(on_text=print, state={"task_id": "7"})).reply_text == "hi"
    assert (await shop.fails(CallFailed, on_text=print)).maybe_sent
    methods = [heard.json["method"] for heard in server.heard]
    assert methods[1:] == ["message/stream", "message/send", "message/send", "message/stream"]
