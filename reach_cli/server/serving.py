"""Runs the server: listens, serves, and drains when it is told to stop."""

import asyncio
import gc
import os
import signal
import socket
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import asynccontextmanager, contextmanager
from dataclasses import dataclass
from pathlib import Path

import uvicorn

from reach_cli.config.settings import ApiKey
from reach_cli.core import bounds
from reach_cli.core.clock import Clock
from reach_cli.core.errors import ReachError
from reach_cli.core.logs import log
from reach_cli.gateway.messaging.polling import polling
from reach_cli.gateway.runs import start_polling_events
from reach_cli.routing.router import Router
from reach_cli.server.app import build_app
from reach_cli.server.observing.observing import observing
from reach_cli.server.protocol import BoundedProtocol
from reach_cli.server.reloading import follow_files
from reach_cli.server.site import Site
from reach_cli.server.turn_log import log_scores, log_turn
from reach_cli.tools.call import Connector
from reach_cli.transports.target import CallAgent
from reach_cli.wiring import open_gateway

# Longer than a load balancer's idle time, so that it is never reach that closes first.
_KEEP_ALIVE_SECONDS = 75


@dataclass(frozen=True)
class ServeOptions:
    config: Path
    db: Path | None = None
    model: str | None = None
    debug: bool = False
    extra_keys: Sequence[ApiKey] = ()
    call_agent: CallAgent | None = None
    tools: Connector | None = None
    clock: Clock | None = None
    durable: bool = True


class _Server(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        yield  # `serve` has them: turns drain first, while agents can still call back


def listen(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family, backlog=2048)
    except OSError as error:
        reason = os.strerror(error.errno) if error.errno and error.errno > 0 else error.strerror
        raise ReachError(
            f"cannot listen on {host}:{port}: {reason}",
            help="stop what is using it, or choose another with --host and --port",
        ) from None
    # Accepted sockets inherit it; asyncio's own loop would not set it on them.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def url_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


@asynccontextmanager
async def serving(
    router: Router, listener: socket.socket, options: ServeOptions
) -> AsyncIterator[Site]:
    """Serves while the block runs, and drains when it ends."""
    async with open_gateway(
        router,
        db=options.db,
        clock=options.clock,
        call_agent=options.call_agent,
        tools=options.tools,
        durable=options.durable,
    ) as gateway:
        site = Site(
            gateway,
            config=options.config,
            host=listener.getsockname()[0],
            model=options.model,
            extra_keys=options.extra_keys,
        )
        services = gateway.services
        services.observers += [log_scores, log_turn] if options.debug else [log_turn]
        if site.source.is_remote:
            await site.source.follow_versions()
        else:
            services.tasks.every(1, "follow_files", lambda: follow_files(site))
        start_polling_events(gateway)
        async with observing(gateway, site.metrics):
            server = _http_server(site)
            running = asyncio.create_task(server.serve([listener]))
            try:
                async with polling(gateway):
                    yield site
            finally:
                site.draining = True
                log("draining", turns=len(gateway.running))
                timeout = gateway.registry.settings.server.drain_timeout
                await asyncio.gather(services.tasks.drain(timeout), services.jobs.drain(timeout))
                server.should_exit = True
                await running


def _http_server(site: Site) -> uvicorn.Server:
    config = uvicorn.Config(
        build_app(site),
        http=BoundedProtocol,
        interface="asgi3",
        lifespan="off",
        log_config=None,
        access_log=False,
        server_header=False,
        proxy_headers=False,
        ws_max_size=bounds.REQUEST_BYTES,
        timeout_keep_alive=_KEEP_ALIVE_SECONDS,
        timeout_graceful_shutdown=2,
    )
    return _Server(config)


async def serve(
    router: Router,
    listener: socket.socket,
    options: ServeOptions,
    stop: asyncio.Event | None = None,
) -> None:
    """Until SIGTERM or Ctrl-C. A second one does not wait for running turns."""
    stop, loop = stop or asyncio.Event(), asyncio.get_running_loop()

    def on_signal(number: int, frame: object) -> None:
        signal.signal(number, signal.SIG_DFL)
        loop.call_soon_threadsafe(stop.set)

    async with serving(router, listener, options) as site:
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, on_signal)
        # What is loaded by now stays, so collections need not walk it.
        gc.freeze()
        registry = site.gateway.registry
        log(
            "READY",
            url=url_of(listener),
            console=f"{url_of(listener)}/console",
            agents=len(registry.agents),
            version=registry.version,
            pid=os.getpid(),
        )
        if registry.settings.channels or registry.settings.actions.enabled or registry.workflows:
            site.gateway.services.jobs.warm_up()
        await stop.wait()
    log("stopped")
