"""`reach serve --workers N`."""

import asyncio
import signal
import socket
import sys
from functools import partial
from multiprocessing.connection import Connection

import typer

from reach_cli.cli.event_loop import run_async
from reach_cli.cli.log_lines import start_logging
from reach_cli.cli.output import show_error
from reach_cli.config.settings import Settings
from reach_cli.core.errors import ReachError
from reach_cli.core.logs import warn
from reach_cli.offline.remote.live import live_registry
from reach_cli.routing.build import build_router
from reach_cli.server.serving import ServeOptions, serve
from reach_cli.server.workers import COULD_NOT_START, supervise


def serve_in_workers(
    count: int, listener: socket.socket, settings: Settings, options: ServeOptions
) -> None:
    if settings.state.redis_url is None or options.db:
        warn("no_redis", note=f"each worker keeps to 1/{count} of a limit; set `state.redis_url`")
    if not supervise(count, listener, partial(_work, options)):
        raise typer.Exit(COULD_NOT_START)


def _work(options: ServeOptions, listener: socket.socket, supervisor: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # While it starts, the supervisor answers Ctrl-C.

    async def until_told() -> None:
        stop, loop = asyncio.Event(), asyncio.get_running_loop()

        def told() -> None:
            loop.remove_reader(supervisor.fileno())
            stop.set()

        loop.add_reader(supervisor.fileno(), told)
        await serve(router, listener, options, stop)

    try:
        registry = live_registry(options.config, options.db)
        start_logging(registry.settings.server.log_format)
        router = build_router(registry, model=options.model)
        run_async(until_told())
    except (ReachError, OSError) as error:
        show_error(error)
        sys.exit(COULD_NOT_START)
