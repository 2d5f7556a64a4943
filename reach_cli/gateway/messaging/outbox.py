"""Putting messages in the outbox: answers with their turn, notifications, and alerts."""

from dataclasses import replace
from typing import Any

from reach_cli.channels.channel import Address, Channel, Content, open_channel
from reach_cli.channels.markup.dialects import literal
from reach_cli.config.accounts import Destination
from reach_cli.config.agent import Agent
from reach_cli.config.registry import Registry
from reach_cli.core.errors import Forbidden, NotFound
from reach_cli.core.logs import warn
from reach_cli.core.rate import Rate
from reach_cli.core.secrets import redact
from reach_cli.core.store import Statement
from reach_cli.core.turn import Status, Turn
from reach_cli.gateway.run import Run
from reach_cli.gateway.services import Services
from reach_cli.store.records import cases, deliveries
from reach_cli.store.records.deliveries import Kind, Outgoing

JOB = "lane"

_ALERT_RATE = Rate(1, 900)


def channel_named(registry: Registry, services: Services, name: str) -> Channel[Any]:
    if isinstance(stand_in := services.senders.get(name), Channel):
        return stand_in
    account = registry.settings.channels.get(name)
    if account is None:
        raise NotFound("there is no such channel", help="see `channels` in reach.yaml")
    return open_channel(name, account, services.outbound)


def about(turn: Turn, kind: Kind, channel: str, address: dict[str, Any], text: str) -> Outgoing:
    """A message that belongs to a turn's user and trace."""
    return Outgoing(
        kind,
        channel,
        address,
        text,
        tenant=turn.message.tenant,
        user_id=turn.message.user_id,
        session_key=turn.session_key,
        turn_id=turn.turn_id,
        trace_id=turn.trace_id,
    )


def to_user(registry: Registry, turn: Turn, kind: Kind, text: str) -> Outgoing | None:
    """A message to where a channel's turn is answered. None for a turn that came by the API."""
    reply_to, name = turn.message.reply_to or {}, turn.message.channel
    if "address" not in reply_to:
        return None
    account = registry.settings.channels.get(name)
    if account and (via := account.reply_via):
        return about(turn, kind, via.channel, {"to": via.to}, text)
    outgoing = about(turn, kind, name, reply_to["address"], text)
    return replace(outgoing, not_before=reply_to.get("inline_until", 0))


def send_with(run: Run, outgoing: Outgoing, only_if: Statement = deliveries.ALWAYS) -> None:
    """Queue a message in the transaction that stores the turn's outcome."""
    services, now = run.services, run.services.clock.now()
    run.also_write.append(deliveries.add(outgoing, now, only_if=only_if))
    run.turn.record("delivery", delivery_id=outgoing.delivery_id, channel=outgoing.channel)

    async def start() -> None:
        if outgoing.not_before <= services.clock.now():
            services.jobs.submit(JOB, outgoing.lane)

    run.afterwards.append(start)


def send_answer(run: Run) -> None:
    """What people wrote or approved is a notice: it goes out even while the bot is silent."""
    turn, steps = run.turn, {event["event"]: event for event in run.turn.events}
    is_from_people = turn.status is Status.HUMAN or "review" in steps
    outgoing = to_user(run.registry, turn, "notice" if is_from_people else "answer", turn.answer)
    if outgoing is None:
        return
    # If a person has the session already, no case opens and the bot does not announce one.
    is_opening = turn.status is Status.HUMAN and "human" in steps
    only_if = cases.exists(steps["human"]["case_id"]) if is_opening else deliveries.ALWAYS
    send_with(run, replace(outgoing, attachments=turn.attachments), only_if)


def handover(
    registry: Registry, services: Services, turn: Turn, *, to_person: bool
) -> Outgoing | None:
    """What tells the turn's platform, if it has an inbox of its own, who has the conversation."""
    name, address = turn.message.channel, (turn.message.reply_to or {}).get("address")
    if address is None or name not in {*registry.settings.channels, *services.senders}:
        return None
    parts = channel_named(registry, services, name).handover(to_person=to_person)
    return replace(about(turn, "handover", name, address, ""), parts=parts) if parts else None


async def send(services: Services, outgoing: Outgoing) -> None:
    await services.store.transact(deliveries.add(outgoing, services.clock.now()))
    services.jobs.submit(JOB, outgoing.lane)


def allowed_address(
    registry: Registry, services: Services, agent: Agent, where: Destination, tenant: str
) -> Address:
    """For a destination that a caller chose. Raises unless the agent and tenant may use it."""
    if where.channel not in agent.access_policy.may_notify:
        raise Forbidden(
            f'agent "{agent.name}" may not start a message on channel "{where.channel}"',
            help="add the channel to the agent's `access_policy.may_notify`",
            place=agent.place("access_policy", "may_notify"),
        )
    channel = channel_named(registry, services, where.channel)
    if tenant and channel.settings.tenant not in ("", tenant):
        raise Forbidden(f"{channel.peer} belongs to another tenant")
    return channel.address(where.to)


def notification(
    registry: Registry,
    services: Services,
    agent: Agent,
    where: Destination,
    content: Content,
    tenant: str,
) -> Outgoing:
    address = allowed_address(registry, services, agent, where, tenant)
    channel = channel_named(registry, services, where.channel)
    return Outgoing(
        "notification",
        where.channel,
        address,
        content.markdown,
        content.attachments,
        tenant=tenant or channel.settings.tenant,
        user_id=channel.user_id(address["to"]),
    )


async def alert(registry: Registry, services: Services, key: str, text: str) -> None:
    """Tell the operators, at most once in 15 minutes for each key."""
    if await services.outbound.limiter.hit(f"alert {key}", _ALERT_RATE):
        return
    warn("alert", about=key, text=text)
    if where := registry.settings.observability.alerts:
        message = f"**reach alert:** {literal(redact(text))}"
        await send(services, Outgoing("alert", where.channel, {"to": where.to}, message))
