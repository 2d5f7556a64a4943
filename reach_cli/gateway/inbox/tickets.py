"""What people do in the ticket of a case counts as done in the inbox."""

from contextlib import suppress

from reach_cli.channels.channel import Incoming, OnTicket
from reach_cli.channels.markup.dialects import literal
from reach_cli.core.errors import Conflict, Invalid, NotFound
from reach_cli.core.message import scope_key
from reach_cli.gateway.gateway import Gateway
from reach_cli.gateway.inbox import attending
from reach_cli.gateway.messaging import outbox
from reach_cli.store.inbox_desk import ON_PLATFORM, InboxDesk
from reach_cli.store.records import cases
from reach_cli.store.records.deliveries import Outgoing


async def follow_ticket(gateway: Gateway, channel: str, event: OnTicket) -> None:
    services, case_id = gateway.services, event.case_id
    await services.store.transact(cases.note_ticket(case_id, channel, event.ticket))
    if event.reply:
        await _relay(gateway, channel, event, event.reply)
    elif event.is_resolved:
        with suppress(Conflict, NotFound):
            await InboxDesk(services.store).hand_back(case_id, ON_PLATFORM, services.clock.now())
    services.jobs.submit(attending.JOB, case_id)


async def _relay(gateway: Gateway, channel: str, event: OnTicket, reply: Incoming) -> None:
    services, key = gateway.services, scope_key(channel, reply.id)
    seen = "SELECT 1 FROM case_lines WHERE case_id = ? AND line_id = ?"
    if await services.store.read(seen, event.case_id, key):
        return
    text = "\n\n".join([reply.text, *(f"<{file.url}>" for file in reply.files if file.url)])
    author = f"{channel}:{reply.metadata.get('sender_name', reply.user)}"
    try:
        await InboxDesk(services.store).reply(
            event.case_id, text, author, services.clock.now(), key
        )
    except (Conflict, NotFound, Invalid) as error:
        address = {"to": event.ticket, "case_id": event.case_id}
        note = f"**The user did not get that:** {literal(error.message)}"
        await outbox.send(
            services, Outgoing("notification", channel, address, note, delivery_id=f"d_{key}")
        )
