"""The table of timings. A group's rows replace its earlier ones, and the others stay."""

import os
import platform
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from benchmarks.timings.coverage import untimed
from benchmarks.timings.inputs import CAPABILITIES, EXAMPLES, Sizes
from benchmarks.timings.measure import Timed

PAGE = Path(__file__).resolve().parents[2] / "docs/figures/timings.md"
_TEXT = """\
<!-- Written by `python -m benchmarks.timings`. Edit the code. -->
# Timings

Every command, endpoint, SDK call and console page, on a usual input and on ten times that.

```sh
python -m benchmarks.timings            # or some of its groups: store records
```

The usual input is {sizes.agents} agents with {examples:,} examples, {sizes.log_rows:,} log rows,
{sizes.conversations} conversations, {sizes.stored_turns:,} stored turns, a session of \
{sizes.session_turns} turns
and a reply of {sizes.reply_characters:,} characters. All grow
together, except that logs and scenarios always run on the usual agents. The texts are public
sentences in English and Chinese with made-up topic words, routed by the default model. The store
is SQLite: a real server's turns, deliveries, actions and cases, copied over a week, and
read once before whatever goes through all of it, so that it is in memory.

A command is one run of a new process, with the router already fitted unless it says otherwise. A
call is the median of up to 15, one at a time on loopback, with agents that answer at once; its
memory is the server's. Measured on {cores} cores of {processor}, with Python {python}.

| | Grows with | Usual | Ten times | Ratio | Peak MiB | Ten times |
|---|---|--:|--:|--:|--:|--:|
{rows}

{untimed}
"""


def duration(seconds: float) -> str:
    if seconds < 1:
        return f"{seconds * 1000:.{1 if seconds < 0.01 else 0}f} ms"
    return f"{seconds:.1f} s"


def row(usual: Timed, large: Timed) -> str:
    (time, peak), (large_time, large_peak) = usual.measure, large.measure
    return (
        f"| {usual.what} | {usual.grows_with} | {duration(time)} | {duration(large_time)}"
        f" | {large_time / time:.1f} | {peak:,.0f} | {large_peak:,.0f} |"
    )


def _written() -> dict[str, list[str]]:
    text = PAGE.read_text() if PAGE.exists() else ""
    groups = re.findall(r"^\| \*\*(.+)\*\*.*\n((?:\| `.*\n)*)", text, re.MULTILINE)
    return {title: rows.splitlines() for title, rows in groups}


def write(titles: Sequence[str], measured: Mapping[str, list[str]]) -> list[str]:
    """Gives what the table leaves out."""
    groups = _written() | dict(measured)
    rows = [line for title in titles for line in [f"| **{title}** |||||||", *groups.get(title, [])]]
    missing, sizes = untimed(line for line in rows if line.startswith("| `")), Sizes()
    PAGE.write_text(
        _TEXT.format(
            sizes=sizes,
            examples=sizes.agents * CAPABILITIES * EXAMPLES,
            cores=len(os.sched_getaffinity(0)),
            processor=re.search(r"model name\s*: (.+)", Path("/proc/cpuinfo").read_text())[1],
            python=platform.python_version(),
            rows="\n".join(rows),
            untimed=f"Not timed: {', '.join(f'`{name}`' for name in missing) or 'nothing'}.",
        )
    )
    return missing
