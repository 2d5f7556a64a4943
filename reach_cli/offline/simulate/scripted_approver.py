"""The person who decides on a scenario's actions."""

from copy import copy
from dataclasses import replace

from reach_cli.config.scenario import Scenario, Step
from reach_cli.core.action import Action, ActionStatus
from reach_cli.core.turn import Turn
from reach_cli.gateway.releasing import release_replies
from reach_cli.offline.simulate.simulation import Setup, Simulation

_EVERY_ACTION = 10_000


def set_up_for(scenario: Scenario, setup: Setup) -> Setup:
    """With actions switched on or off, if the scenario says so."""
    if scenario.actions_enabled is None:
        return setup
    router = copy(setup.router)
    settings = router.registry.settings
    actions = settings.actions.model_copy(update={"enabled": scenario.actions_enabled})
    settings = settings.model_copy(update={"actions": actions})
    router.registry = replace(router.registry, settings=settings)
    return replace(setup, router=router)


async def decide(
    simulation: Simulation, scenario: Scenario, step: Step, turn: Turn
) -> tuple[Turn, list[Action]]:
    """The turn and its actions once the scripted decisions, and all they lead to, are done."""
    gateway = simulation.gateway
    actions = gateway.services.actions
    approval, settle = step.approval or scenario.approval, step.settle or scenario.settle
    while True:
        await gateway.services.jobs.idle()
        await release_replies(gateway)
        every = await actions.records.newest(_EVERY_ACTION)
        own = [a for a in every[::-1] if a.trace_id == turn.trace_id or a.id in turn.action_ids]
        waiting = [a for a in own if approval and a.status is ActionStatus.AWAITING_APPROVAL]
        unknown = [a for a in own if settle and a.status is ActionStatus.UNKNOWN]
        decider = actions.decider("scenario")
        if unknown:
            actions.announce(await decider.settle(unknown[0].id, done=settle == "done"))
        elif not waiting:
            return await gateway.turns.get(turn.turn_id) or turn, own
        elif approval == "expire":
            simulation.clock.advance(max(waiting[0].expires_at - simulation.clock.now(), 0))
        else:
            choice = decider.approve if approval == "approve" else decider.reject
            actions.announce(await choice(waiting[0].id))
