"""A real gateway on a loopback port, in this process or as `reach serve`, and agents for it."""

import asyncio
import inspect
import os
import re
import signal
import subprocess
import sys
import time
from contextlib import asynccontextmanager, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import httpx
from aiohttp import web

from reach_cli.lint.load import load_registry
from reach_cli.routing.build import build_router
from reach_cli.server.serving import ServeOptions, listen, serving, url_of
from tests.support.loopback import listening


async def eventually(check, seconds=20):
    """Polls `check`, which may be async, until it gives something true."""
    deadline = time.monotonic() + seconds
    while True:
        found = check()
        found = await found if inspect.isawaitable(found) else found
        if found:
            return found
        assert time.monotonic() < deadline, "it never came true"
        await asyncio.sleep(0.02)


class Served(httpx.AsyncClient):
    """A client for the server, with its `site`, `gateway` and `url` at hand."""

    async def chat(self, message, headers=None, **fields):
        body = {"message": message, **fields}
        return await self.post("/v1/agent/chat", json=body, headers=headers)


@asynccontextmanager
async def served(root, key=None, **options):
    """The project's server in this event loop. `options` are those of ServeOptions.

    Jobs run without DBOS unless `durable=True`.
    """
    router = build_router(load_registry(root))
    with listen("127.0.0.1", 0) as listener:
        url, headers = url_of(listener), {"authorization": f"Bearer {key}"} if key else {}
        async with (
            serving(router, listener, ServeOptions(root, **{"durable": False, **options})) as site,
            Served(base_url=url, headers=headers, timeout=30, verify=False) as client,
        ):
            client.site, client.gateway, client.url = site, site.gateway, url
            yield client


@dataclass
class Process:
    popen: subprocess.Popen
    url: str
    log_path: Path

    @property
    def log(self):
        return self.log_path.read_text()

    def kill(self):
        self.popen.kill()
        self.popen.wait()


def start_server(root, *arguments, env=None, port=0):
    """`reach serve` as its own process, once it has logged READY."""
    log_path = Path(root) / f"serve-{time.monotonic_ns()}.log"
    command = [sys.executable, "-m", "reach_cli", "serve", "-c", root, "--port", port, *arguments]
    with log_path.open("w") as log:
        popen = subprocess.Popen(
            list(map(str, command)), stdout=log, stderr=log, env=os.environ | (env or {})
        )
    deadline = time.monotonic() + 120
    while not (ready := re.search(r"READY.*?(http://[\w.:]+)", log_path.read_text())):
        if popen.poll() is not None or time.monotonic() > deadline:
            popen.kill()
            raise AssertionError(f"the server did not start:\n{log_path.read_text()}")
        time.sleep(0.02)
    return Process(popen, ready[1], log_path)


@contextmanager
def server_process(root, *arguments, **options):
    process = start_server(root, *arguments, **options)
    try:
        yield process
    finally:
        process.popen.send_signal(signal.SIGTERM)
        try:
            process.popen.wait(20)
        finally:
            process.kill()


@dataclass
class Agents:
    """`http` agents at `url/NAME`. Set `answers[NAME]` to a reply, or to a function of the body."""

    url: str = ""
    answers: dict = field(default_factory=dict)
    calls: list = field(default_factory=list)
    """Each body, with `agent` and `headers` added."""

    def declare(self, name, *capabilities, transport=None, **fields):
        way = {"type": "http", "endpoint": f"{self.url}/{name}", **(transport or {})}
        return {"name": name, "capabilities": list(capabilities), "channels": [way], **fields}

    async def handle(self, request):
        name = request.match_info["name"]
        body = {**await request.json(), "agent": name, "headers": request.headers}
        self.calls.append(body)
        answer = self.answers.get(name, lambda _: {"reply_text": f"{name}: {body['message']}"})
        if callable(answer):
            answer = answer(body | {"request": request})
            answer = await answer if inspect.isawaitable(answer) else answer
        return answer if isinstance(answer, web.StreamResponse) else web.json_response(answer)


@asynccontextmanager
async def running_agents():
    agents, app = Agents(), web.Application(client_max_size=16 << 20)
    app.router.add_post("/{name}", agents.handle)
    async with listening(app) as agents.url:
        yield agents
