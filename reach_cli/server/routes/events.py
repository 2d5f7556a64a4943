"""Take in signed events from outside systems."""

from pydantic import BaseModel, Field

from reach_cli.core.errors import NotFound, Unauthorized
from reach_cli.core.logs import warn
from reach_cli.resilience import standard_webhooks
from reach_cli.server.endpoint import Call, endpoint
from reach_cli.server.requests import parse_json
from reach_cli.workflows.events.intake import read_event, take_in


class Receipt(BaseModel):
    duplicate: bool
    run_ids: list[str] = Field(description="The runs that the event started.")


@endpoint("POST", "/webhook/events/{name}", role=None, answer=Receipt)
async def receive_event(call: Call, name: str) -> object:
    """An event as a Standard Webhook. It is stored before it is acknowledged."""
    registry, services = call.gateway.registry, call.gateway.services
    source, now = registry.settings.events.get(name), services.clock.now()
    if source is None or source.secret is None:
        raise NotFound("no event source takes webhooks at this path")
    body = await call.raw_body()
    try:
        webhook_id = standard_webhooks.verify(source.secret, call.headers, body, now)
    except Unauthorized as error:
        warn("event_refused", source=name, error=error.message)
        raise
    event = read_event(name, source, parse_json(body), webhook_id)
    started = await take_in(event, registry, services.store, services.jobs, now)
    return {"duplicate": started is None, "run_ids": started or []}


ENDPOINTS = (receive_event,)
