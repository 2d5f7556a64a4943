"""Each agent's figures, for people."""

from reach_cli.cli.output import show, show_table
from reach_cli.cli.views.trace import duration
from reach_cli.core.results import AgentStats, Stats, ToolStats


def show_stats(stats: Stats) -> None:
    if not stats.turns and not stats.agents:
        show("No turns.")
        return
    statuses = ", ".join(f"{count:,} {status}" for status, count in stats.statuses.items())
    show(f"{stats.turns:,} {'turn' if stats.turns == 1 else 'turns'}: {statuses}".rstrip(": "))
    if stats.agents:
        rows = [_cells(each) for each in stats.agents]
        headers = [name for name in rows[0] if any(row[name] for row in rows)]
        show_table(headers, ([row[name] for name in headers] for row in rows))
    if stats.tools:
        show_table(
            ("tool", "calls", "success", "p50", "p95", "p99"),
            (
                (
                    each.tool,
                    f"{each.calls:,}",
                    _success(each),
                    *map(duration, (each.p50_ms, each.p95_ms, each.p99_ms)),
                )
                for each in stats.tools
            ),
        )


def _success(each: AgentStats | ToolStats) -> str:
    """Rounded down, so that 100% means every call."""
    return f"{each.succeeded * 1000 // each.calls / 10:g}%" if each.calls else ""


def _cells(each: AgentStats) -> dict[str, str | None]:
    return {
        "agent": each.agent,
        "version": each.version,
        "model": each.model,
        "calls": f"{each.calls:,}",
        "success": _success(each),
        "timeouts": _count(each.timeouts),
        "cached": _count(each.cached),
        "p50": duration(each.p50_ms),
        "p95": duration(each.p95_ms),
        "p99": duration(each.p99_ms),
        "tokens in": _count(each.input_tokens),
        "tokens out": _count(each.output_tokens),
    }


def _count(number: int) -> str:
    return f"{number:,}" if number else ""
