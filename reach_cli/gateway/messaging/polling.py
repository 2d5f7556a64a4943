"""Reads the accounts that have no webhook. Of several replicas, one reads each."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any, cast

from reach_cli.channels.channel import Answer, Channel, Polled
from reach_cli.core.errors import BadRequest, ReachError, TooLarge, Unauthorized
from reach_cli.core.logs import logger, warn
from reach_cli.core.message import scope_key
from reach_cli.core.tasks import logging_failure
from reach_cli.gateway.gateway import Gateway
from reach_cli.gateway.messaging.intake import count_refusal, take_in
from reach_cli.gateway.messaging.outbox import alert, channel_named
from reach_cli.store.records.channel_state import cursor_of, save_cursor

_STANDBY_SECONDS = 2
_LONGEST_PAUSE = 60
_FAILURES_TO_ALERT = 5


@asynccontextmanager
async def polling(gateway: Gateway) -> AsyncIterator[None]:
    """For a server only: a simulation must not take real mail."""
    following = asyncio.create_task(_follow_settings(gateway))
    try:
        yield
    finally:
        following.cancel()
        await asyncio.wait((following,))


async def _follow_settings(gateway: Gateway) -> None:
    while True:
        accounts = gateway.registry.settings.channels
        async with asyncio.TaskGroup() as group:
            pollers = [group.create_task(_keep_polling(gateway, name)) for name in accounts]
            while gateway.registry.settings.channels == accounts:  # noqa: ASYNC110
                await asyncio.sleep(1)
            for poller in pollers:
                poller.cancel()


async def _keep_polling(gateway: Gateway, name: str) -> None:
    failures = 0
    while True:
        pause: float = _STANDBY_SECONDS
        try:
            channel = channel_named(gateway.registry, gateway.services, name)
            if not isinstance(channel, Polled) or channel.poll_interval is None:
                return
            if await gateway.services.lease.holds_duty(f"poll {name}"):
                pause = 0 if await poll_once(gateway, channel) else channel.poll_interval
            failures = 0
        except Exception as error:
            failures += 1
            pause = min(2 ** min(failures, 10) / 2, _LONGEST_PAUSE)
            await logging_failure("alert", _report(gateway, name, error, failures))
        await asyncio.sleep(pause)


async def _report(gateway: Gateway, name: str, error: Exception, failures: int) -> None:
    if isinstance(error, ReachError):
        warn("poll_failed", channel=name, error=error.message, help=error.help)
    else:
        logger.error("poll_failed channel=%s", name, exc_info=error)
    if failures >= _FAILURES_TO_ALERT:
        text = f'"{name}" cannot be read: {error}'
        await alert(gateway.registry, gateway.services, f"polling {name}", text)


async def poll_once(gateway: Gateway, channel: Channel[Any]) -> bool:
    """Whether anything came. The cursor moves only once everything before it is stored."""
    polled, store = cast(Polled, channel), gateway.services.store
    account = scope_key(channel.name, polled.source)
    cursor = await cursor_of(store, account)
    batch = await polled.poll(cursor)
    for payload in batch.payloads:
        try:
            event = await asyncio.to_thread(channel.normalise, payload)
            if not isinstance(event, Answer):
                await take_in(gateway, channel, event)
        except Unauthorized as error:
            await count_refusal(gateway, channel, error)
        except Exception as error:
            if isinstance(error, ReachError) and not isinstance(error, BadRequest | TooLarge):
                raise
            # One unreadable mail must not stop those behind it.
            text = f'A message on "{channel.name}" could not be read ({type(error).__name__}).'
            warn("unreadable_message", channel=channel.name, error=type(error).__name__)
            await alert(gateway.registry, gateway.services, f"reading {channel.name}", text)
    if batch.cursor != cursor:
        await store.transact(save_cursor(account, batch.cursor))
    return bool(batch.payloads)
