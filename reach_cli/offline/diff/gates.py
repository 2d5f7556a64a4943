"""What makes a change fail in CI."""

from collections.abc import Iterator
from dataclasses import dataclass

from reach_cli.core.errors import ReachError
from reach_cli.offline.diff.compare import Diff
from reach_cli.offline.replay.figures import share

_ROUNDING = 1e-9


@dataclass(frozen=True, slots=True)
class Gates:
    max_broken: int | None = None
    max_drop: float | None = None
    """In any agent's precision or recall."""
    max_lost: float | None = None
    """The share of any agent's traffic that leaves it."""

    def failures(self, diff: Diff) -> Iterator[str]:
        if (self.max_broken, self.max_drop) != (None, None) and not diff.labelled:
            raise ReachError(
                "--max-broken and --max-drop need labelled rows", help="without labels: --max-lost"
            )
        if self.max_broken is not None and diff.broken > self.max_broken:
            yield f"rows that broke: {diff.broken:,}, over --max-broken {self.max_broken:,}"
        for name, agent in diff.agents.items():
            for figure in ("recall", "precision") if self.max_drop is not None else ():
                was, now = getattr(agent.before, figure), getattr(agent.after, figure)
                if None not in (was, now) and was - now - _ROUNDING > self.max_drop:
                    yield f"{name}: {figure} fell from {was:.1%} to {now:.1%}, over --max-drop"
            lost = share(agent.lost, agent.before.traffic)
            if self.max_lost is not None and lost > self.max_lost:
                yield f"{name}: lost {lost:.1%} of its traffic, over --max-lost"
