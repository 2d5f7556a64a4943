"""Plays scenarios, each from a clean start."""

import os
import time
from pathlib import Path
from typing import Any

from reach_cli.config.scenario import Scenario, Step
from reach_cli.core.message import Message
from reach_cli.offline.simulate.expectations import mismatches, tool_mismatches
from reach_cli.offline.simulate.report import Case, Played
from reach_cli.offline.simulate.scripted_approver import decide, set_up_for
from reach_cli.offline.simulate.scripted_events import send_event
from reach_cli.offline.simulate.simulation import Setup, open_simulation

_WHO = ("user_id", "session_id", "caller", "channel", "tenant")


def name_of(scenario: Scenario) -> str:
    return scenario.name or Path(scenario.place().path).stem


def new_session_id() -> str:
    return f"sim_{os.urandom(4).hex()}"


def message_of(scenario: Scenario, step: Step, session_id: str) -> Message:
    who: dict[str, Any] = {"session_id": session_id}
    who |= {name: v for name in _WHO if (v := getattr(step, name) or getattr(scenario, name))}
    return Message(
        step.say,
        agent=step.agent_id,
        capability=step.capability,
        metadata=scenario.metadata | step.metadata,
        **who,
    )


async def play_scenario(setup: Setup, scenario: Scenario) -> Case:
    name, session_id, played = name_of(scenario), new_session_id(), []
    started = time.perf_counter()
    async with open_simulation(set_up_for(scenario, setup)) as simulation:
        for step in scenario.turns:
            script = scenario.agents | step.agents
            fault_scripted = not setup.live and any(
                reply.error or reply.delay for replies in script.values() for reply in replies
            )
            simulation.agents.follow(script)
            simulation.tools.follow(scenario.tools | step.tools)
            if simulation.platform:
                simulation.platform.fail(*step.platform)
            await simulation.wait(step.wait)
            turn = await simulation.say(message_of(scenario, step, session_id))
            turn, actions = await decide(simulation, scenario, step, turn)
            for event in step.events:
                await send_event(simulation, event)
                turn, actions = await decide(simulation, scenario, step, turn)
            request = simulation.agents.last_request
            found = mismatches(step, turn, request, fault_scripted=fault_scripted)
            found += tool_mismatches(step, actions, simulation.tools.calls)
            played.append(Played.of(name, turn, found, await simulation.seen()))
    return Case(name, scenario.place().path, played, time.perf_counter() - started)
