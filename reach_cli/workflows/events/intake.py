"""Stores each event once, in the transaction that starts the runs which it triggers."""

from typing import Any

import orjson

from reach_cli.config.events import EventSource
from reach_cli.config.registry import Registry
from reach_cli.config.workflow import INPUT, Trigger
from reach_cli.core import bounds
from reach_cli.core.errors import Conflict, Invalid
from reach_cli.core.expression import evaluate, holds
from reach_cli.core.jobs import Jobs
from reach_cli.core.logs import log, warn
from reach_cli.core.message import Message, scope_key
from reach_cli.core.nesting import too_deep
from reach_cli.core.store import Store
from reach_cli.store.records.events import Event, add_event
from reach_cli.store.records.runs import Runs
from reach_cli.workflows.dag.starting import RUN_JOB, start_directly

EVENT_CHANNEL = "event"


def read_event(name: str, source: EventSource, data: Any, webhook_id: str = "") -> Event:
    """One with no id is known by its content. Raises Invalid for what is no event."""

    def part(field: str) -> str:
        value = evaluate(path, data) if (path := getattr(source, field)) else None
        text = str(value) if isinstance(value, str | int) else ""
        if len(text) > bounds.ID_CHARACTERS or not text.isprintable():
            raise Invalid(f"the event's {field} is too long, or holds control characters")
        return text

    if not isinstance(data, dict) or too_deep(data):
        raise Invalid(f"an event is a JSON object, at most {bounds.JSON_DEPTH} levels deep")
    event_id = part("id") or webhook_id or orjson.dumps(data, option=orjson.OPT_SORT_KEYS).decode()
    key, tenant, user_id = part("key") or None, part("tenant"), part("user_id")
    if tenant:  # Each may number its events from 1.
        event_id = scope_key(tenant, event_id)
    return Event(name, event_id, part("type"), key, tenant, user_id, data)


async def take_in(
    event: Event, registry: Registry, store: Store, jobs: Jobs, now: float
) -> list[str] | None:
    """The ids of the runs that it started; None for a duplicate."""
    message = Message(
        "",
        user_id=event.user_id,
        tenant=event.tenant,
        caller=f"{EVENT_CHANNEL}:{event.source}",
        channel=EVENT_CHANNEL,
    )
    started = [
        start_directly(registry, workflow, message, event.data, now)
        for workflow in registry.workflows.values()
        if workflow.trigger and _sets_off(workflow.trigger, event)
    ]
    try:
        await store.transact(add_event(event, now), *(s for _, each in started for s in each))
    except Conflict:
        return None
    run_ids = [run.run_id for run, _ in started]
    woken = await Runs(store).waiting_for(event.topic) if event.topic else []
    for run_id in (*run_ids, *woken):
        jobs.submit(RUN_JOB, run_id)
    log("event", source=event.source, type=event.type, started=len(run_ids), woken=len(woken))
    return run_ids


def _sets_off(trigger: Trigger, event: Event) -> bool:
    if trigger.source != event.source or trigger.type not in (None, event.type):
        return False
    try:
        return trigger.when is None or holds(trigger.when, {INPUT: event.data})
    except Invalid as error:
        warn("trigger_failed", source=event.source, error=error.message)
        return False
