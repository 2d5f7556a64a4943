"""`reach channels register`."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from yarl import URL

from reach_cli.channels.channel import Channel, open_channel
from reach_cli.config.settings import Settings
from reach_cli.core.clock import SystemClock
from reach_cli.core.errors import ReachError, did_you_mean
from reach_cli.core.secrets import redact
from reach_cli.resilience.outbound import local_outbound


@dataclass(frozen=True, slots=True)
class Registered:
    name: str
    type: str
    url: str | None
    """Null for an account that reach polls."""
    ok: bool
    outcome: str


async def register_channels(
    settings: Settings, names: Sequence[str], base: str | None
) -> list[Registered]:
    accounts = settings.channels
    if not accounts:
        raise ReachError("the project has no channels", help="add one under `channels`")
    for name in set(names) - set(accounts):
        cure = did_you_mean(name, accounts) or f"use one of: {', '.join(accounts)}"
        raise ReachError(f'there is no channel "{name}"', help=cure)
    outbound = local_outbound(SystemClock())
    try:
        channels = [open_channel(name, accounts[name], outbound) for name in names or accounts]
        urls = [_webhook_url(channel, base) for channel in channels]
        return [await _register(*each) for each in zip(channels, urls, strict=True)]
    finally:
        await outbound.close()


def _webhook_url(channel: Channel[Any], base: str | None) -> str | None:
    if not channel.takes_webhook:
        return None
    if not base or not base.startswith(("https://", "http://")):
        raise ReachError(
            f"{channel.peer} needs this server's public address",
            help="give it with --url, such as --url https://reach.example.com",
        )
    path = f"/webhook/{channel.name}"
    return str(URL(base.rstrip("/").removesuffix(path).removesuffix("/webhook") + path))


async def _register(channel: Channel[Any], url: str | None) -> Registered:
    try:
        ok, outcome = True, await channel.register(url or "")
    except ReachError as error:
        ok, outcome = (
            False,
            f"error: {error.message}" + (f"\nhelp: {error.help}" * bool(error.help)),
        )
    return Registered(
        channel.name, channel.settings.type, url, ok, outcome if ok else redact(outcome)
    )
