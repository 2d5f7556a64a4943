"""Times a command, or a call to a running server."""

import os
import re
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

_MOST_CALLS, _CALL_SECONDS = 15, 0.3
# A child's peak memory starts at its parent's, so a process with nearly none starts the command.
_LAUNCHER = """
import os, sys, time
started = time.perf_counter()
quiet = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
pid = os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ, file_actions=quiet)
_, status, usage = os.wait4(pid, 0)
print(os.waitstatus_to_exitcode(status), time.perf_counter() - started, usage.ru_maxrss / 1024)
"""


class Measure(NamedTuple):
    seconds: float
    peak_mib: float


class Timed(NamedTuple):
    what: str
    """Its name as users type it, in backticks, and then any words that tell it from others."""
    grows_with: str
    measure: Measure


def command(
    folder: Path, *arguments: object, env: Mapping[str, str] | None = None, may_refuse: bool = False
) -> Measure:
    line = [sys.executable, "-m", "reach_cli", *map(str, arguments)]
    done = subprocess.run(
        [sys.executable, "-ISc", _LAUNCHER, *line],
        cwd=folder,
        env={**os.environ, **(env or {})},
        capture_output=True,
        text=True,
        check=True,
    )
    code, seconds, peak = map(float, done.stdout.split())
    if code and not (may_refuse and code == 1):
        raise SystemExit(f"reach {' '.join(line[3:])} exited {code:.0f}:\n{done.stderr}")
    return Measure(seconds, peak)


def peak_mib(pid: int) -> float:
    return int(re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) / 1024


def forget_peak(pid: int) -> None:
    Path(f"/proc/{pid}/clear_refs").write_text("5")


def calls(pid: int, call: Callable[..., Any], prepare: Callable[[], Any] | None = None) -> Measure:
    """The median, and the peak of the server `pid`. `prepare` makes each call's argument."""
    forget_peak(pid)
    times: list[float] = []
    deadline = time.perf_counter() + _CALL_SECONDS
    # Three outvote a cold first call, but one that takes seconds is not worth repeating.
    while len(times) < _MOST_CALLS and (
        time.perf_counter() < deadline or (len(times) < 3 and sum(times) < 1)
    ):
        arguments = [prepare()] if prepare else []
        started = time.perf_counter()
        call(*arguments)
        times.append(time.perf_counter() - started)
    return Measure(statistics.median(times), peak_mib(pid))
