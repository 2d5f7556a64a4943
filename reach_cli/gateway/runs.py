"""Sets a gateway up to run workflows, and gives each run's turn its answer."""

from functools import partial

from reach_cli.config.registry import Registry
from reach_cli.core.action import Action
from reach_cli.core.workflow_run import WorkflowRun
from reach_cli.gateway.background import BackgroundTurns
from reach_cli.gateway.gateway import Gateway
from reach_cli.gateway.stages.workflows import RUN_ENDED, tell_outcome
from reach_cli.store.records.runs import Runs
from reach_cli.workflows.dag.agent_steps import AgentSteps
from reach_cli.workflows.dag.driver import Driver
from reach_cli.workflows.dag.starting import RUN_JOB
from reach_cli.workflows.dag.tool_steps import ToolSteps
from reach_cli.workflows.events.polling import Poller


def start_runs(gateway: Gateway) -> None:
    services = gateway.services
    store, clock, jobs, actions = services.store, services.clock, services.jobs, services.actions

    def registry() -> Registry:
        return gateway.registry

    async def wake_runs(action: Action) -> None:
        for run_id in await Runs(store).waiting_for(action.id):
            jobs.submit(RUN_JOB, run_id)

    def on_action(action: Action) -> None:
        if gateway.registry.workflows:
            services.tasks.spawn("wake_runs", wake_runs(action))

    agent_steps = AgentSteps(store, actions, registry, lambda *task: gateway.scorer.decide(*task))
    tool_steps = ToolSteps(store, clock, jobs, services.toolbox, actions, registry)
    tell = partial(_tell, gateway)
    jobs.register(
        Driver(store, clock, services.bus, jobs, registry, agent_steps, tool_steps, tell).job
    )
    jobs.register(BackgroundTurns(gateway, hops=True).job)
    actions.observers.append(on_action)


def start_polling_events(gateway: Gateway) -> None:
    """Only a server does: a command or a simulation must not use up a source's events."""
    services = gateway.services
    poller = Poller(
        services.store, services.lease, services.jobs, services.outbound, lambda: gateway.registry
    )
    services.tasks.every(1, "poll_events", poller.follow_sources)


async def _tell(gateway: Gateway, ended: WorkflowRun) -> None:
    turn = await gateway.wait(ended.turn_id, None, until=lambda turn: turn.finished_at is not None)
    told = (
        [event["retries"] for event in turn.events if event["event"] == RUN_ENDED] if turn else []
    )
    if turn and ended.retries not in told:
        actions = await gateway.services.actions.records.several(ended.action_ids)
        await gateway.settle(
            turn.turn_id, lambda run: tell_outcome(run, ended, actions), again=True
        )
