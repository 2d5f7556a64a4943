"""From a platform's event to a stored turn. Nothing is acknowledged before it is stored."""

from dataclasses import replace
from typing import Any

from reach_cli.channels.channel import AnswersInline, Channel, HandedBack, Incoming, OnTicket
from reach_cli.core.bounds import MESSAGE_FILES
from reach_cli.core.errors import ReachError
from reach_cli.core.logs import log, warn
from reach_cli.core.message import File, Message, scope_key
from reach_cli.core.rate import Rate
from reach_cli.core.turn import Turn
from reach_cli.gateway import background
from reach_cli.gateway.gateway import Duplicate, Gateway
from reach_cli.gateway.inbox.asking import asks_for_a_person
from reach_cli.gateway.inbox.opening import open_at_once
from reach_cli.gateway.inbox.tickets import follow_ticket
from reach_cli.gateway.messaging.outbox import alert
from reach_cli.gateway.stages.delivering import TO_DOWNLOAD
from reach_cli.store.inbox_desk import InboxDesk
from reach_cli.store.records.deliveries import Deliveries, lane_of

_FAILURES_TOLERATED = Rate(4, 300)


async def take_in(
    gateway: Gateway, channel: Channel[Any], event: Incoming | HandedBack | OnTicket | None
) -> Turn | None:
    """The message's turn; for a redelivery, the one that the first delivery made."""
    services = gateway.services
    if isinstance(event, HandedBack):
        desk = InboxDesk(services.store)
        await desk.handed_back_on(channel.name, event.conversation, services.clock.now())
    if isinstance(event, OnTicket) and _takes_cases(gateway, channel):
        await follow_ticket(gateway, channel.name, event)
    if not isinstance(event, Incoming) or not (
        event.text.strip() or event.files or event.downloads
    ):
        return None
    run = gateway.open(_message(channel, event, await _reply_to(gateway, channel, event)))
    try:
        key = scope_key("channel", channel.name, event.id)
        turn = await background.submit(gateway, run, dedupe_key=key)
    except Duplicate as duplicate:
        log("redelivered", channel=channel.name, trace_id=duplicate.first.trace_id)
        return duplicate.first
    if turn.seq > 1 and asks_for_a_person(gateway.registry, event.text):
        await open_at_once(gateway.run_of(replace(turn, events=[])))
    return turn


def _takes_cases(gateway: Gateway, channel: Channel[Any]) -> bool:
    """Any other account may be a tenant's, with no say in the inbox."""
    where = gateway.registry.settings.human.notify
    return where is not None and where.channel == channel.name


async def _reply_to(gateway: Gateway, channel: Channel[Any], event: Incoming) -> dict[str, Any]:
    reply_to: dict[str, Any] = {"address": event.address}
    if isinstance(channel, AnswersInline) and not channel.settings.reply_via:
        reply_to["inline_until"] = gateway.services.clock.now() + channel.inline_seconds
        if event.text.strip() in ("?", "？"):
            reply_to["collects"] = await _has_more(gateway, channel, event)
    return reply_to


async def _has_more(gateway: Gateway, channel: Channel[Any], event: Incoming) -> bool:
    """Whether an answer waits, or is still being written, for a user who has sent "?"."""
    store, session_key = gateway.services.store, _message(channel, event, {}).session_key
    unfinished = "SELECT 1 FROM turns WHERE session_key = ? AND finished_at IS NULL LIMIT 1"
    lane = lane_of(channel.name, event.address["to"])
    return bool(
        await store.read(unfinished, session_key) or await Deliveries(store).in_lane(lane, 1)
    )


def _message(channel: Channel[Any], event: Incoming, reply_to: dict[str, Any]) -> Message:
    downloads = [replace(file, url=f"{TO_DOWNLOAD}{file.url or ''}") for file in event.downloads]
    files: list[File] = [*event.files, *downloads][:MESSAGE_FILES]
    return Message(
        event.text.strip() or " ".join(f"[{file.name or 'file'}]" for file in files),
        session_id=event.conversation,
        user_id=channel.user_id(event.user),
        tenant=channel.settings.tenant,
        caller=f"{channel.callers}:{channel.name}:{event.user}",
        channel=channel.name,
        files=tuple(files),
        metadata=event.metadata,
        read_only=event.read_only,
        reply_to=reply_to,
    )


async def count_refusal(gateway: Gateway, channel: Channel[Any], error: ReachError) -> None:
    services = gateway.services
    warn("verification_failed", channel=channel.name, reason=error.message)
    key = f"verifications on {channel.name}"
    if await services.outbound.limiter.hit(key, _FAILURES_TOLERATED):
        text = (
            f'Requests to "{channel.name}" keep failing verification: {error.message}.'
            " If they are the platform's, messages are being lost: compare its secrets with"
            " reach.yaml, and check this machine's clock."
        )
        await alert(gateway.registry, services, key, text)
