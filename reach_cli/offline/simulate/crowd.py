"""Many users at once: how long they wait, what they cost, and whether any turn is lost."""

import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import cycle, islice

from reach_cli.config.registry import Registry
from reach_cli.config.scenario import Scenario, Step
from reach_cli.core.decision import DEFAULT_CALLER
from reach_cli.core.errors import ReachError
from reach_cli.core.message import Message
from reach_cli.core.store import Store
from reach_cli.core.turn import Turn
from reach_cli.offline.simulate.conversations import side_by_side
from reach_cli.offline.simulate.expectations import FAILURES, unforeseen
from reach_cli.offline.simulate.report import Case, Load, Played, RankCost, Report
from reach_cli.offline.simulate.scenarios import message_of, new_session_id
from reach_cli.offline.simulate.scripted_agents import Script
from reach_cli.offline.simulate.simulation import Setup, open_simulation
from reach_cli.offline.traces.stats import Tally, percentiles

_TURNS_EACH = 3


@dataclass(frozen=True, slots=True)
class Line:
    """One message of a user, and how the agents answer it."""

    message: Message
    script: Script = field(default_factory=dict)
    may_fail: bool = False

    @classmethod
    def of(cls, scenario: Scenario, step: Step) -> "Line":
        """Only the replies count: one user's fault or delay would trip everybody's breakers."""
        script = {
            agent: [r.model_copy(update={"delay": 0}) for r in replies if not r.error]
            for agent, replies in (scenario.agents | step.agents).items()
        }
        may_fail = bool(step.expect.error) or step.expect.status in FAILURES
        return cls(message_of(scenario, step, ""), script, may_fail)


def talk_from_examples(registry: Registry) -> list[list[Line]]:
    """For a run with no file: a short conversation about each capability."""
    topics = [
        texts[:_TURNS_EACH]
        for agent in registry.agents.values()
        if agent.access_policy.allows(DEFAULT_CALLER)
        for texts in (
            *(each.examples for each in agent.capabilities),
            agent.examples,
            agent.aliases,
        )
        if texts
    ]
    if not topics:
        raise ReachError(
            "no agent has examples for the users to say", help="name a log or scenario"
        )
    return [[Line(Message(text)) for text in texts] for texts in topics]


async def play_crowd(setup: Setup, talks: Sequence[Sequence[Line]], users: int) -> Report:
    """Every conversation is held once, and again as often as it takes for each user to have one."""
    run_id = new_session_id()
    spoken = list(islice(cycle(talks), max(len(talks), users)))
    waits: list[float] = []
    held: dict[int, list[Turn]] = {}

    async def talk(numbered: tuple[int, Sequence[Line]]) -> None:
        number, lines = numbered
        for line in lines:
            own = replace(line.message, session_id=f"{run_id}_{number}", user_id=f"user_{number}")
            simulation.agents.follow(line.script, own.session_id)
            asked = time.perf_counter()
            held.setdefault(number, []).append(await simulation.say(own))
            waits.append((time.perf_counter() - asked) * 1000)

    async with open_simulation(setup, rates=False) as simulation:
        started = time.perf_counter()
        await side_by_side(enumerate(spoken, 1), talk, users)
        elapsed = time.perf_counter() - started
        turns = [turn for number in sorted(held) for turn in held[number]]
        lost = await _lost(simulation.gateway.services.store, turns)
    cases = [_case(f"user {number}", held[number], spoken[number - 1]) for number in sorted(held)]
    load = Load(
        users,
        len(turns),
        round(elapsed, 3),
        dict(Counter(turn.status.value for turn in turns).most_common()),
        dict(Counter(turn.failure.detail for turn in turns if turn.failure).most_common(10)),
        lost,
        *percentiles(waits),
        _cost_by_rank(setup.router.registry, turns),
    )
    return Report(cases, [turn for case in cases for turn in case.turns], load)


def _case(name: str, turns: Sequence[Turn], lines: Sequence[Line]) -> Case:
    played = [
        Played.of(name, turn, [] if line.may_fail else unforeseen(turn, name))
        for turn, line in zip(turns, lines, strict=True)
    ]
    return Case(
        name, "users", played, (turns[-1].finished_at or turns[-1].created_at) - turns[0].created_at
    )


async def _lost(store: Store, turns: Sequence[Turn]) -> int:
    rows = await store.read("SELECT turn_id FROM turns WHERE finished_at IS NOT NULL")
    stored = {row[0] for row in rows}
    # A turn that was turned away at the door has no place in its session, and was told so.
    return sum(turn.seq > 0 and turn.turn_id not in stored for turn in turns)


def _cost_by_rank(registry: Registry, turns: Sequence[Turn]) -> list[RankCost]:
    tally = Tally()
    for turn in turns:
        tally.add(turn.events)
    ranks: dict[int | None, Counter[str]] = {}
    for each in tally.stats().agents:
        ranks.setdefault(registry.agents[each.agent].cost_rank, Counter()).update(
            calls=each.succeeded, sent=each.input_tokens, got=each.output_tokens
        )
    calls = sum(rank["calls"] for rank in ranks.values()) or 1
    return [
        RankCost(rank, sums["calls"], round(sums["calls"] / calls, 4), sums["sent"], sums["got"])
        for rank, sums in sorted(ranks.items(), key=lambda item: (item[0] is None, item[0]))
    ]
