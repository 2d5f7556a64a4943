"""Steps that wait for an outside event."""

from reach_cli.config.registry import Registry
from reach_cli.config.workflow import AwaitedEvent, Step
from reach_cli.core.errors import Invalid
from reach_cli.core.template import fill_text
from reach_cli.core.workflow_run import StepStatus
from reach_cli.store.records.events import Events, topic_of
from reach_cli.workflows.dag.progress import Progress


def start(progress: Progress, step: Step, event: AwaitedEvent, registry: Registry) -> None:
    run, state = progress.run, progress.state(step)
    key = fill_text(event.key, progress.blackboard.values(step))
    source = registry.settings.events.get(event.source)
    tenant = run.message.tenant
    if tenant and source and not source.tenant:
        if not source.shared:
            raise Invalid(
                f'the run is for a tenant, and events from "{event.source}" name none; set'
                f" `events.{event.source}.tenant`, or `shared: true` if no two tenants share a key"
            )
        tenant = ""
    state.waits_for = topic_of(event.source, event.type, key, tenant)
    state.status, state.expires_at = StepStatus.AWAITING_EVENT, run.deadline
    if step.timeout:
        state.expires_at = min(progress.now + step.timeout, run.deadline)
    run.record("step", step=step.id, status=state.status)


async def follow(progress: Progress, step: Step, events: Events) -> None:
    """An event counts from the run's start, since it may outrun the step that waits for it."""
    state = progress.state(step)
    until = state.expires_at or 0
    if found := await events.first(state.waits_for or "", progress.run.created_at, until):
        progress.complete(step, found[0])
    elif progress.why_stopping or progress.now >= until:
        progress.end(step, StepStatus.EXPIRED, progress.why_stopping or "the event did not come")
