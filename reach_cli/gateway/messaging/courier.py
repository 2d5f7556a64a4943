"""Empties the outbox, a chat at a time. Each part is claimed in the store before it leaves, so a
claim with no result is known to be in doubt."""

import asyncio
from typing import Any

from reach_cli.channels.channel import AnswersInline, CannotPush, Channel, Content, Part, Throttled
from reach_cli.core.bounds import CHANNEL_REPLY_CHARACTERS
from reach_cli.core.errors import CallFailed, ReachError, StoreUnavailable, TooLarge
from reach_cli.core.logs import log, logger, warn
from reach_cli.core.secrets import redact
from reach_cli.core.sender import Sender
from reach_cli.core.store import Statement
from reach_cli.core.text import is_chinese
from reach_cli.gateway.gateway import Gateway
from reach_cli.gateway.messaging.outbox import alert, channel_named
from reach_cli.gateway.messaging.pacing import Pacer
from reach_cli.store.patience import patiently
from reach_cli.store.records import channel_state
from reach_cli.store.records.deliveries import Deliveries, Pending, change, park_lane

CLAIM_SECONDS = 600
"""A claim this old has lost its result, even if its process lives."""

_THROTTLED_SECONDS = 5
_RENDERED_AT_ONCE = 4000
_MORE = ("(Send ? for the rest.)", "（回复 ? 查看后续内容）")


async def rendered(channel: Channel[Any], pending: Pending) -> list[Part]:
    if pending.parts is None:
        size = len(pending.text) + len(repr(pending.attachments))
        if size > CHANNEL_REPLY_CHARACTERS:
            raise TooLarge(f"the message is over {CHANNEL_REPLY_CHARACTERS:,} characters long")
        content = Content(pending.text, pending.attachments)
        if size > _RENDERED_AT_ONCE:
            pending.parts = await asyncio.to_thread(channel.render, content)
        else:
            pending.parts = channel.render(content)
    return pending.parts


def more_to_come(channel: AnswersInline, part: Part, pending: Pending) -> Part:
    return channel.with_note(part, _MORE[is_chinese(pending.text)])


def progress(pending: Pending, count: int, now: float) -> Statement:
    """Notes that `count` more parts have gone."""
    sent = pending.sent + count
    status = "delivered" if sent >= len(pending.parts or ()) else "queued"
    fresh = {"attempts": 0, "doubted": 0, "error": None, "help": None}
    return change(pending, now, status=status, sent=sent, due_at=now, **fresh)


class Courier:
    def __init__(self, gateway: Gateway) -> None:
        self._gateway, self._services = gateway, gateway.services
        self._deliveries = Deliveries(gateway.services.store)
        self._pacer = Pacer()
        self._now = gateway.services.clock.now

    async def due(self) -> list[str]:
        return await self._deliveries.due_lanes(self._now())

    async def serve(self, lane: str) -> float | None:
        """Send a lane's next part. Gives the seconds until it is worth coming back."""
        waiting = await self._deliveries.in_lane(lane, 2)
        if not waiting:
            return None
        first, behind, now = waiting[0], waiting[1:], self._now()
        if first.status == "sending" and not first.is_abandoned and now < first.due_at:
            return None
        if first.status == "waiting" and now < first.due_at:
            await self._wait_for_user(first, first.error or "")
            return None
        if first.status == "queued" and now < first.due_at:
            return first.due_at - now
        try:
            is_done = await self._advance(first, is_last=not behind)
        except StoreUnavailable:
            raise
        except ReachError as error:
            await self._give_up(first, error)
            is_done = True
        return None if is_done and not behind else 0

    async def _advance(self, pending: Pending, *, is_last: bool) -> bool:
        """True once the delivery is complete. Raises what keeps it from ever being so."""
        services = self._services
        sender = services.senders.get(pending.channel) or channel_named(
            self._gateway.registry, services, pending.channel
        )
        if pending.status == "sending":
            pending.doubted = True
            if not sender.idempotent:
                raise CallFailed("the gateway stopped while this was being sent")
        if self._now() >= pending.expires_at:
            waited = "48 hours" if pending.status == "waiting" else "an hour"
            raise ReachError(f"it waited for {waited}: {pending.error or 'nothing took it'}")
        parts = await rendered(sender, pending) if isinstance(sender, Channel) else pending.parts
        if not parts or pending.sent >= len(parts):
            await self._record(progress(pending, 0, self._now()))
            return True
        part, spend = parts[pending.sent], []
        if isinstance(sender, AnswersInline):
            left = await channel_state.allowance_of(services.store, pending.lane, self._now())
            if not left:
                await self._wait_for_user(pending, "nothing more may be sent until the user writes")
                return True
            if left == 1 and not (is_last and pending.sent + 1 == len(parts)):
                part = more_to_come(sender, part, pending)
            spend = [channel_state.spend_allowance(pending.lane)]
        if isinstance(sender, Channel) and (
            wait := await self._pacer.wait_before(sender, pending.address, pending.lane)
        ):
            await self._put_off(pending, wait, error=pending.error or "the send rate is used up")
            return False
        return await self._attempt(sender, pending, part, spend)

    async def _attempt(
        self, sender: Sender, pending: Pending, part: Part, spend: list[Statement]
    ) -> bool:
        now, owner = self._now(), self._services.lease.owner
        if not await self._deliveries.claim([pending], owner, now, now + CLAIM_SECONDS):
            return False
        try:
            await sender.send(pending.address, part, f"{pending.delivery_id}-{pending.sent + 1}")
        except CannotPush as error:
            await self._wait_for_user(pending, error.message)
        except Throttled as error:
            wait = max(error.retry_after or _THROTTLED_SECONDS, 0.1)
            await self._put_off(pending, wait, error=error.message)
        except CallFailed as error:
            pending.doubted |= error.maybe_sent
            if error.maybe_sent:
                await self._record(*spend)
            if (gap := sender.retry_gap(error, pending.attempts + 1)) is None:
                raise
            await self._put_off(pending, gap, error=error.message, attempts=pending.attempts + 1)
        except ReachError:
            raise
        except Exception:
            logger.exception("send_failed trace_id=%s", pending.trace_id)
            pending.doubted = True
            raise ReachError("the send hit a fault", help="see the server's log") from None
        else:
            await self._record(progress(pending, 1, self._now()), *spend)
            if pending.sent + 1 == len(pending.parts or ()):
                log("delivered", channel=pending.channel, trace_id=pending.trace_id)
                return True
        return False

    async def _put_off(self, pending: Pending, seconds: float, **columns: Any) -> None:
        now = self._now()
        due_at, doubted = min(now + seconds, pending.expires_at), int(pending.doubted)
        await self._record(
            change(pending, now, status="queued", due_at=due_at, doubted=doubted, **columns)
        )

    async def _wait_for_user(self, pending: Pending, reason: str) -> None:
        """With everything behind it, which must not overtake it."""
        now = self._now()
        unclaim = [change(pending, now, status="queued")] if pending.status == "sending" else []
        await self._record(*unclaim, park_lane(pending.lane, reason, now))

    async def _give_up(self, pending: Pending, error: ReachError) -> None:
        status, reason = "in_doubt" if pending.doubted else "undelivered", redact(error.message)
        await self._record(
            change(pending, self._now(), status=status, error=reason, help=error.help)
        )
        warn(status, channel=pending.channel, trace_id=pending.trace_id, error=reason)
        if pending.kind != "alert":
            text = f'A message on "{pending.channel}" is {status.replace("_", " ")}: {reason}.'
            key, cure = f"deliveries on {pending.channel}", "See: reach deliveries list"
            await alert(self._gateway.registry, self._services, key, f"{text} {cure}")

    async def _record(self, *statements: Statement) -> None:
        """What became of a send is worth waiting for the store."""
        if statements:
            await patiently(lambda: self._services.store.transact(*statements))
