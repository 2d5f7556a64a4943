"""Steps that come after a turn is stored, which its workflow run or the outbox keeps."""

from collections.abc import Mapping
from typing import Any

from reach_cli.core.store import Store
from reach_cli.store.delivery_desk import Delivery, DeliveryDesk
from reach_cli.store.records.runs import Runs

Event = dict[str, Any]

_MOST_DELIVERIES = 5000


async def every_step(store: Store, turn: Mapping[str, Any]) -> list[Event]:
    """The events of a stored turn, with those of its run and the outcomes of its deliveries."""
    events: list[Event] = turn["events"]
    if turn["run_id"]:
        of_runs = await Runs(store).trace_events(turn["trace_id"])
        events = [*events, *(event for event in of_runs if event["turn_id"] == turn["turn_id"])]
    if not any(map(_is_only_queued, events)):
        return events
    found = await DeliveryDesk(store).find((), trace_id=turn["trace_id"], limit=_MOST_DELIVERIES)
    deliveries = {delivery.id: delivery for delivery in found}
    # A delivery is queued on a condition, so one with no row never was.
    return [
        _with_outcome(event, deliveries[event["delivery_id"]]) if _is_only_queued(event) else event
        for event in events
        if not _is_only_queued(event) or event["delivery_id"] in deliveries
    ]


def _is_only_queued(event: Event) -> bool:
    return event["event"] == "delivery" and "status" not in event


def _with_outcome(event: Event, delivery: Delivery) -> Event:
    took = delivery.updated_at - delivery.created_at
    names = ("status", "kind", "parts", "parts_sent", "error")
    outcome = {name: getattr(delivery, name) for name in names}
    return {**event, **outcome, "at": event["at"] + took, "duration_ms": round(took * 1000, 1)}
