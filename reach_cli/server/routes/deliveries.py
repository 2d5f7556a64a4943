"""The outbox: what has not arrived, sending it again, and messages that an agent starts."""

from dataclasses import dataclass, replace
from typing import Literal

from pydantic import Field
from starlette.responses import Response

from reach_cli.channels.channel import Content
from reach_cli.config.accounts import Destination
from reach_cli.core.bounds import CHANNEL_REPLY_CHARACTERS, MESSAGE_FILES
from reach_cli.core.errors import Forbidden, Invalid, NotFound
from reach_cli.core.message import scope_key
from reach_cli.core.reply import Attachment
from reach_cli.gateway.messaging import outbox
from reach_cli.server.endpoint import Call, endpoint
from reach_cli.server.requests import Body, Id
from reach_cli.server.responses import json_response
from reach_cli.store.delivery_desk import Delivery, DeliveryDesk, DeliveryStatus, statuses_named
from reach_cli.store.records.deliveries import lane_of


class DeliveriesQuery(Body):
    status: DeliveryStatus | Literal["all"] | None = Field(
        None, description="When absent, `undelivered` and `in_doubt`."
    )
    channel: Id | None = None
    before: Id | None = Field(None, description="The last id of the page before.")
    limit: int = Field(100, ge=1, le=1000)


@dataclass(frozen=True, slots=True)
class DeliveryList:
    deliveries: list[Delivery]


class Resend(Body):
    arrived: bool = Field(False, description="The part in doubt did arrive; send only the rest.")


class Notification(Body):
    channel: Id
    to: Id = Field("", description="The chat, user or address, as the platform names it.")
    text: str = Field("", max_length=CHANNEL_REPLY_CHARACTERS, description="Markdown.")
    attachments: tuple[Attachment, ...] = Field((), max_length=MESSAGE_FILES)
    agent: Id | None = Field(None, description="Who sends it, if the key speaks as several.")


def _desk(call: Call) -> DeliveryDesk:
    return DeliveryDesk(call.gateway.services.store, call.principal.tenant)


@endpoint("GET", "/v1/deliveries", role="reader", answer=DeliveryList)
async def list_deliveries(call: Call, query: DeliveriesQuery) -> DeliveryList:
    """Messages that did not or may not have arrived, or those with another status; newest first."""
    found = await _desk(call).find(
        statuses_named(query.status), channel=query.channel, before=query.before, limit=query.limit
    )
    return DeliveryList(found)


@endpoint("GET", "/v1/deliveries/{delivery_id}", role="reader", answer=Delivery)
async def get_delivery(call: Call, delivery_id: str) -> Delivery:
    """One message, as it stands now."""
    return await _desk(call).get(delivery_id)


@endpoint("POST", "/v1/deliveries/{delivery_id}/resend", role="approver", answer=Delivery)
async def resend(call: Call, delivery_id: str, body: Resend) -> Delivery:
    """Send a message again, from the part that failed."""
    services = call.gateway.services
    delivery = await _desk(call).resend(delivery_id, services.clock.now(), arrived=body.arrived)
    services.jobs.submit(outbox.JOB, lane_of(delivery.channel, delivery.to))
    return delivery


@endpoint("POST", "/v1/deliveries/{delivery_id}/discard", role="approver", answer=Delivery)
async def discard(call: Call, delivery_id: str) -> Delivery:
    """Give a message up, and take it off the list."""
    return await _desk(call).discard(delivery_id, call.gateway.services.clock.now())


@endpoint("POST", "/v1/notifications", role="agent", answer=Delivery)
async def notify(call: Call, body: Notification) -> Response:
    """Start a message as an agent, on a channel that its `may_notify` names."""
    gateway, principal = call.gateway, call.principal
    if principal.read_only:
        raise Forbidden("these credentials are read-only", help="use a key without `read_only`")
    name = principal.caller(body.agent)
    if name not in gateway.registry.agents:
        raise NotFound(f'there is no agent "{name}"', help="name the sender in `agent`")
    if not (body.text.strip() or body.attachments):
        raise Invalid("a notification needs `text` or `attachments`")
    agent, where = gateway.registry.agents[name], Destination(channel=body.channel, to=body.to)
    content, tenant = Content(body.text, body.attachments), principal.tenant or ""
    outgoing = outbox.notification(
        gateway.registry, gateway.services, agent, where, content, tenant
    )
    outgoing = replace(outgoing, trace_id=call.trace_id)
    if principal.hop_of:
        turn = principal.hop_of[0]
        outgoing = replace(outgoing, trace_id=turn.trace_id, turn_id=turn.turn_id)
    if key := call.headers.get("idempotency-key", "").strip('"'):
        outgoing = replace(outgoing, delivery_id=f"d_{scope_key(outgoing.tenant, name, key)}")
    await outbox.send(gateway.services, outgoing)
    stored = await _desk(call).get(outgoing.delivery_id)
    if (stored.channel, stored.to, stored.text) != (
        body.channel,
        outgoing.address["to"],
        body.text,
    ):
        raise Invalid("this Idempotency-Key was used for another message", help="use a new key")
    return json_response(stored, 202)


ENDPOINTS = (list_deliveries, get_delivery, resend, discard, notify)
