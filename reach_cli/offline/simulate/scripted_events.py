"""The outside systems that send a scenario's events."""

from reach_cli.config.events import ScriptedEvent
from reach_cli.core.errors import ReachError, did_you_mean
from reach_cli.core.turn import new_id
from reach_cli.offline.simulate.simulation import Simulation
from reach_cli.workflows.events.intake import read_event, take_in


async def send_event(simulation: Simulation, scripted: ScriptedEvent) -> None:
    """Returns once all that the event leads to, short of a person or a deadline, is done."""
    registry, services = simulation.gateway.registry, simulation.gateway.services
    sources = registry.settings.events
    if scripted.source not in sources:
        raise ReachError(
            f'there is no event source "{scripted.source}"',
            help=did_you_mean(scripted.source, sources)
            or "declare it under `events` in reach.yaml",
            place=scripted.place("source"),
        )
    event = read_event(scripted.source, sources[scripted.source], scripted.data, new_id("e"))
    await take_in(event, registry, services.store, services.jobs, services.clock.now())
    await services.jobs.idle()
