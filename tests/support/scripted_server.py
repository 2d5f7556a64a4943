"""A real HTTP server on loopback that answers from a script."""

import asyncio
import json
import socket
from contextlib import AsyncExitStack
from dataclasses import dataclass
from typing import Any

import pytest
from aiohttp import web

from tests.support.loopback import listening


@dataclass
class Heard:
    method: str
    path: str
    headers: Any
    json: Any


class ScriptedServer:
    """Each step answers one request, and the last answers the rest.

    A step is a JSON value, a status, or an async function of the request. Probes (GET) get
    `probe_status` and use up no step.
    """

    def __init__(self, steps):
        self.steps = list(steps)
        self.heard = []
        self.probes = []
        self.probe_status = 405
        self.url = ""

    async def __call__(self, request):
        body = await request.read()
        heard = Heard(request.method, request.path_qs, request.headers, body and json.loads(body))
        if request.method == "GET":
            self.probes.append(heard)
            return web.Response(status=self.probe_status)
        self.heard.append(heard)
        step = self.steps.pop(0) if self.steps[1:] else self.steps[0]
        if callable(step):
            return await step(request)
        return web.Response(status=step) if isinstance(step, int) else web.json_response(step)


@pytest.fixture
async def scripted():
    """`await scripted(*steps)` starts a ScriptedServer."""
    async with AsyncExitStack() as stack:

        async def start(*steps, port=0):
            server = ScriptedServer(steps)
            running = listening(server, port=port, handler_cancellation=True)
            server.url = await stack.enter_async_context(running)
            return server

        yield start


@pytest.fixture
def closed_url():
    """A port that this test holds without listening, so that connections are refused."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{held.getsockname()[1]}"


def respond(status=200, body=b"", **headers):
    async def step(_request):
        content = body if isinstance(body, bytes) else json.dumps(body).encode()
        named = {name.replace("_", "-"): value for name, value in headers.items()}
        return web.Response(status=status, body=content, headers=named)

    return step


async def hang(_request):
    await asyncio.Event().wait()


async def hang_up(request):
    request.transport.abort()
    return web.Response()


def events(*items):
    """An event stream. An item is data, (name, data), seconds to pause, or `hang` or `hang_up`."""

    async def step(request):
        response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
        await response.prepare(request)
        for item in items:
            if isinstance(item, float):
                await asyncio.sleep(item)
            elif callable(item):
                await asyncio.sleep(0.02)
                await item(request)
            else:
                name, data = item if isinstance(item, tuple) else ("message", item)
                text = data if isinstance(data, str) else json.dumps(data, ensure_ascii=False)
                await response.write(f"event: {name}\ndata: {text}\n\n".encode())
        return response

    return step
