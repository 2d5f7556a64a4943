"""Several server processes on one port. Each is a replica like any other."""

import multiprocessing
import os
import signal
import socket
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess

from reach_cli.core.logs import warn
from reach_cli.server.observing.metrics import SHARED_FOLDER

COULD_NOT_START = 2
"""The exit code of a worker that has said why."""

_RESTART_SECONDS = 1
_SIGNALS = (signal.SIGINT, signal.SIGTERM)

Work = Callable[[socket.socket, Connection], None]
"""Serves on the socket until the pipe can be read. It is pickled."""


def supervise(count: int, listener: socket.socket, work: Work) -> bool:
    """Keep `count` workers running until SIGTERM or Ctrl-C. False if one could not start."""
    # Not forked: the model's threads would not survive that.
    context = multiprocessing.get_context("spawn")
    # The workers stop when this pipe closes, so none outlives a supervisor that is killed.
    stopping, running = context.Pipe(duplex=False)
    workers: dict[BaseProcess, socket.socket] = {}

    def start(own: socket.socket) -> None:
        worker = context.Process(target=work, args=(own, stopping))
        worker.start()
        workers[worker] = own

    def on_signal(number: int, frame: object) -> None:
        for worker in workers if running.closed else ():
            worker.kill()
        running.close()

    with (
        tempfile.TemporaryDirectory(prefix="reach-") as counts,
        _spread(listener, count) as sockets,
    ):
        os.environ[SHARED_FOLDER] = counts
        for number in _SIGNALS:
            signal.signal(number, on_signal)
        for own in sockets:
            start(own)
        could_start, first = True, set(workers)
        while workers:
            wait([worker.sentinel for worker in workers])
            for worker in [worker for worker in workers if not worker.is_alive()]:
                own = workers.pop(worker)
                if worker.exitcode == COULD_NOT_START and worker in first:
                    could_start = False
                    running.close()
                elif not running.closed:
                    warn("worker_died", pid=worker.pid, code=worker.exitcode, note="replacing it")
                    time.sleep(_RESTART_SECONDS)
                    start(own)
    return could_start


@contextmanager
def _spread(listener: socket.socket, count: int) -> Iterator[list[socket.socket]]:
    """Linux deals connections out evenly only among sockets of their own."""
    if sys.platform != "linux":
        yield [listener] * count
        return
    address, family = listener.getsockname(), listener.family
    listener.close()  # It has shown that the port is free, which sharing it would hide.
    with ExitStack() as stack:
        yield [
            stack.enter_context(
                socket.create_server(address, family=family, backlog=2048, reuse_port=True)
            )
            for _ in range(count)
        ]
