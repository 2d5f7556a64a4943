"""One `reach simulate`, from its files to its report."""

from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from pathlib import Path

from reach_cli.config.extras import require_extra
from reach_cli.config.scenario import Scenario
from reach_cli.core.clock import SystemClock
from reach_cli.offline.simulate.conversations import Conversation, play_log
from reach_cli.offline.simulate.crowd import Line, play_crowd, talk_from_examples
from reach_cli.offline.simulate.report import Report
from reach_cli.offline.simulate.scenarios import play_scenario
from reach_cli.offline.simulate.scripted_approver import set_up_for
from reach_cli.offline.simulate.simulation import Setup
from reach_cli.routing.router import Router
from reach_cli.store.retention import expire
from reach_cli.wiring import SIMULATE_DB, open_store


@asynccontextmanager
async def open_setup(
    router: Router,
    db: Path | None = None,
    *,
    live: bool = False,
    delay: float = 0,
    channel: str | None = None,
) -> AsyncIterator[Setup]:
    root, settings = router.registry.root, router.registry.settings
    if channel:
        from reach_cli.offline.platforms.rehearsal import account_to_play

        # Refuses before anything is stored.
        if account_to_play(settings, channel)[1] == "email":
            require_extra("email")
    async with open_store(root, settings, db or root / SIMULATE_DB, create=True) as traces:
        if db is None:
            await expire(traces, SystemClock.now(), settings.state.keep_traces)
        yield Setup(router, traces, live, delay, channel)


async def play(
    setup: Setup,
    scenarios: Sequence[Scenario],
    conversations: Sequence[Conversation],
    users: int | None = None,
) -> Report:
    if users:
        talks = [[Line.of(each, step) for step in each.turns] for each in scenarios]
        talks += [[Line(row.message()) for _, row in each] for each in conversations]
        for scenario in scenarios:
            setup = set_up_for(scenario, setup)
        return await play_crowd(
            setup, talks or talk_from_examples(setup.router.registry)[:users], users
        )
    cases = [await play_scenario(setup, scenario) for scenario in scenarios]
    turns = [turn for case in cases for turn in case.turns]
    log = await play_log(setup, conversations) if conversations else Report((), ())
    return Report([*cases, *log.cases], [*turns, *log.turns])
