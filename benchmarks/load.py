"""Servers as processes on loopback, and wrk to load them."""

import json
import os
import re
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from pathlib import Path

import httpx

CONNECTIONS = 64

_COMPLETION = {
    "id": "c",
    "object": "chat.completion",
    "created": 0,
    "model": "m",
    "choices": [
        {"index": 0, "message": {"role": "assistant", "content": "ok"}, "finish_reason": "stop"}
    ],
    "usage": {"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2},
}
_NGINX = """
daemon off; master_process off; pid nginx.pid; error_log stderr; events {}
http {
  access_log off; keepalive_requests 1000000; default_type application/json;
  client_body_temp_path t; proxy_temp_path t; fastcgi_temp_path t; uwsgi_temp_path t;
  scgi_temp_path t;
  server {
    listen 127.0.0.1:%d;
    location /v1/ { return 200 '%s'; }
    location / { return 200 '{"reply_text": "ok"}'; }
  }
}
"""
# Each line of the file is a body, in which @N@ becomes a number that is not used twice.
_WRK = """
local bodies, sent = {}, 0
function init(args)
  for line in io.lines(args[1]) do bodies[#bodies + 1] = line end
  wrk.method, wrk.headers["Content-Type"] = "POST", "application/json"
  run = args[2]
end
function request()
  sent = sent + 1
  local body = bodies[(sent - 1) % #bodies + 1]:gsub("@N@", run .. sent)
  return wrk.format(nil, nil, nil, body)
end
function done(summary, latency)
  local e = summary.errors
  io.write(string.format("RESULT %d %d %d %d %d\\n", summary.requests, summary.duration,
    e.connect + e.read + e.write + e.status + e.timeout,
    latency:percentile(50), latency:percentile(99)))
end
"""


def program(name: str) -> str:
    found = shutil.which(name, path=f"{os.environ['PATH']}:/usr/sbin")
    return found or sys.exit(f"{name} is not installed; on Debian: apt-get install wrk nginx-light")


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@dataclass(frozen=True)
class Running:
    process: subprocess.Popen
    url: str

    def memory_mib(self) -> float:
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(re.search(r"VmRSS:\s+(\d+)", status)[1]) / 1024


@contextmanager
def running(
    command: Sequence[object], port: int, path: str = "/", env: Mapping[str, str] | None = None
) -> Iterator[Running]:
    """A server, once it answers at `path`. Its log goes to a file, as in production."""
    url = f"http://127.0.0.1:{port}"
    with tempfile.TemporaryFile("w+") as log, httpx.Client() as client:
        process = subprocess.Popen(
            list(map(str, command)), stdout=log, stderr=log, env={**os.environ, **(env or {})}
        )
        try:
            deadline = time.monotonic() + 300
            while not _answers(client, url + path):
                if process.poll() is not None or time.monotonic() > deadline:
                    log.seek(0)
                    sys.exit(f"{command[0]} did not start:\n{log.read()}")
                time.sleep(0.05)
            yield Running(process, url)
        finally:
            process.terminate()
            process.wait()


def _answers(client: httpx.Client, url: str) -> bool:
    try:
        return client.get(url).status_code < 500
    except httpx.TransportError:
        return False


@contextmanager
def instant_agent() -> Iterator[str]:
    """nginx, answering at once: as a model under /v1/, and as an agent elsewhere."""
    port = free_port()
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "nginx.conf").write_text(_NGINX % (port, json.dumps(_COMPLETION)))
        with running([program("nginx"), "-p", folder, "-c", "nginx.conf"], port) as nginx:
            yield nginx.url


def reach_serve(project: Path, *arguments: object) -> AbstractContextManager[Running]:
    port = free_port()
    command = [sys.executable, "-m", "reach_cli", "serve", "-c", project, "--port", port]
    return running([*command, *arguments], port, "/readyz")


@dataclass(frozen=True)
class Load:
    requests: int
    rate: float
    errors: int
    median_ms: float
    p99_ms: float

    def __str__(self) -> str:
        return (
            f"{self.rate:8,.0f} requests/s  median {self.median_ms:6.1f} ms"
            f"  p99 {self.p99_ms:6.1f} ms  {self.errors} errors"
        )


def wrk(
    url: str,
    bodies: Sequence[object],
    seconds: int,
    *,
    connections: int = CONNECTIONS,
    key: str | None = None,
) -> Load:
    """POST `bodies` in turn for `seconds`."""
    with tempfile.TemporaryDirectory() as folder:
        script, lines = Path(folder, "post.lua"), Path(folder, "bodies")
        script.write_text(_WRK)
        lines.write_text("\n".join(json.dumps(body) for body in bodies))
        options = ["-t1", f"-c{connections}", f"-d{seconds}s", "--timeout=30s", "-s", script]
        options += ["-H", f"Authorization: Bearer {key}"] if key else []
        output = subprocess.run(
            [program("wrk"), *options, url, "--", lines, os.urandom(4).hex()],
            capture_output=True,
            text=True,
            check=True,
        ).stdout
    requests, micros, errors, median, p99 = map(int, output.partition("RESULT")[2].split())
    return Load(requests, requests / micros * 1e6, errors, median / 1000, p99 / 1000)
