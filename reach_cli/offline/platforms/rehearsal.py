"""A simulation's channels. None of them reaches its platform: a player answers instead."""

import asyncio
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import count
from typing import Any

import orjson
from multidict import CIMultiDict
from yarl import URL

from reach_cli.channels.channel import Address, Answer, Channel, Part, Request, open_channel
from reach_cli.channels.email import Email
from reach_cli.config.accounts import BUILT_IN, Account
from reach_cli.config.scenario import PlatformFault
from reach_cli.config.settings import Settings
from reach_cli.core.errors import CallFailed, ReachError, did_you_mean
from reach_cli.core.message import Message
from reach_cli.core.turn import Turn
from reach_cli.gateway.gateway import Gateway
from reach_cli.gateway.messaging import webhook
from reach_cli.gateway.messaging.intake import take_in
from reach_cli.offline.platforms.chatwoot import ChatwootPlayer
from reach_cli.offline.platforms.dingtalk import DingTalkPlayer
from reach_cli.offline.platforms.email import EmailPlayer
from reach_cli.offline.platforms.feishu import FeishuPlayer
from reach_cli.offline.platforms.player import Cut, Player, Said, Served
from reach_cli.offline.platforms.slack import SlackPlayer
from reach_cli.offline.platforms.telegram import TelegramPlayer
from reach_cli.offline.platforms.tencent import WeChatPlayer, WeComPlayer
from reach_cli.offline.platforms.webhook import WebhookPlayer
from reach_cli.resilience.faults import connection_cut
from reach_cli.resilience.http import Http
from reach_cli.resilience.outbound import local_outbound
from reach_cli.resilience.response import Response
from reach_cli.store.delivery_desk import DeliveryDesk

PLAYERS: Mapping[str, type[Player]] = {
    "wechat": WeChatPlayer,
    "wecom": WeComPlayer,
    "dingtalk": DingTalkPlayer,
    "feishu": FeishuPlayer,
    "slack": SlackPlayer,
    "telegram": TelegramPlayer,
    "email": EmailPlayer,
    "chatwoot": ChatwootPlayer,
    "webhook": WebhookPlayer,
}

_API_BASE = "http://127.0.0.1"
_KEPT_SETTINGS = {"tenant", "reply_via", "rate_limit", "chat_rate_limit", "failure_reply"}


@dataclass(frozen=True, slots=True)
class Seen:
    """What came of one message, on the platform."""

    messages: Sequence[str]
    """What the user sees, a text for each message on the screen."""
    notes: Sequence[str]
    """What the user does not see: redeliveries, error codes, and what was not delivered."""


def _served(player: Player, path: str, call: Request, peer: str) -> Served:
    try:
        return player.api(path, call)
    except Cut:
        raise connection_cut(peer) from None


class _ToPlayer(Http):
    def __init__(self, player: Player) -> None:
        super().__init__()
        self._player = player

    async def request(self, method: str, url: str, *, peer: str, **call: Any) -> Response:  # type: ignore[override]
        target = URL(url).update_query(call.get("params") or {})
        headers = {name.lower(): value for name, value in (call.get("headers") or {}).items()}
        body = call.get("data") or (orjson.dumps(call["json"]) if "json" in call else b"")
        served = _served(
            self._player, target.path, Request(method, target.query, headers, body), peer
        )
        return Response(peer, served.status, CIMultiDict(served.headers), served.content)


class _PlayedEmail(Email):
    player: Player

    async def send(self, address: Address, part: Part, key: str) -> None:
        mail = Request("POST", {}, {}, self.compose(address, part, key))
        served = _served(self.player, "", mail, self.peer)
        if served.status >= 400:
            message = f"the SMTP server of {self.peer} answered {served.status}"
            raise CallFailed(message, maybe_sent=False, passing=served.status < 500)


class _Nowhere:
    """For a channel from another package, which has no player."""

    idempotent = True

    async def send(self, address: Address, part: Part, key: str) -> None: ...

    def retry_gap(self, error: CallFailed, attempt: int) -> float | None:
        return None


def account_to_play(settings: Settings, asked: str) -> tuple[str, str]:
    """The name and type for `--channel`, which is an account of the project or just a type."""
    types = {name: account.type for name, account in settings.channels.items()}
    name = asked if asked in types else next((n for n in types if types[n] == asked), asked)
    if (kind := types.get(name, name)) not in PLAYERS:
        known = [*PLAYERS, *(name for name in types if types[name] in PLAYERS)]
        cure = did_you_mean(asked, known) or f"use one of: {', '.join(known)}"
        raise ReachError(f'there is no platform to play for "{asked}"', help=cure)
    return name, kind


class Rehearsal:
    """Make one for every simulation: it is what keeps notifications and alerts from going out."""

    def __init__(self, gateway: Gateway, channel: str | None = None) -> None:
        self._gateway, self._numbers = gateway, count(1)
        self._stages: dict[str, tuple[Player, Channel[Any]]] = {}
        self._sessions: dict[str, dict[str, int]] = {}
        self._notes: list[str] = []
        self._reported: set[tuple[str, str]] = set()
        settings = gateway.registry.settings
        types = {name: account.type for name, account in settings.channels.items()}
        self._name = ""
        if channel:
            self._name, kind = account_to_play(settings, channel)
            types[self._name] = kind
        for name, kind in types.items():
            if kind in PLAYERS:
                self._stages[name] = self._stage(name, kind, settings.channels.get(name))
            gateway.services.senders[name] = (
                self._stages[name][1] if kind in PLAYERS else _Nowhere()
            )

    def _stage(self, name: str, kind: str, own: Account | None) -> tuple[Player, Channel[Any]]:
        clock = self._gateway.services.clock
        player = PLAYERS[kind](clock, _API_BASE)
        fields = {"type": kind, "api_base": _API_BASE, **player.credentials}
        kept = {key: getattr(own, key) for key in _KEPT_SETTINGS} if own else {}
        if kind == "wechat" and own and not getattr(own, "app_secret", None):
            kept["app_secret"] = None
        account: Any = BUILT_IN[kind].model_validate(fields).model_copy(update=kept)
        outbound = replace(local_outbound(clock), http=_ToPlayer(player))
        if kind != "email":
            return player, open_channel(name, account, outbound)
        mailbox = _PlayedEmail(name, account, outbound)
        mailbox.player = player
        return player, mailbox

    def fail(self, *faults: PlatformFault) -> None:
        """The played platform's next sends go wrong in these ways."""
        self._stages[self._name][0].fail(*faults)

    async def say(self, message: Message) -> Turn:
        """Deliver a message as often as the platform might. Only its text and sender count."""
        player, _ = self._stages[self._name]
        # On a platform a person has one chat with the bot, so another session is another person.
        said = Said(next(self._numbers), self._person(message), message.text)
        started = time.perf_counter()
        turns = [await self._deliver(said)]
        took = (time.perf_counter() - started) * 1000
        turns += [await self._deliver(said) for _ in range(player.deliveries - 1)]
        await self._gateway.services.jobs.idle()
        if turns[0] is None:
            raise ReachError(f'channel "{self._name}" ignores an empty message')
        made = len({turn.turn_id for turn in turns if turn})
        self._notes.append(
            f"acknowledged in {took:.0f} ms of {player.deadline:g} s;"
            f" delivered {len(turns)} times, which made {made} turn"
        )
        return await self._gateway.turns.get(turns[0].turn_id) or turns[0]

    def _person(self, message: Message) -> str:
        user = message.user_id or "user"
        sessions = self._sessions.setdefault(user, {})
        number = sessions.setdefault(message.session_id, len(sessions))
        return f"{user}-{number + 1}" if number else user

    async def _deliver(self, said: Said) -> Turn | None:
        player, channel = self._stages[self._name]
        request = player.request(said)
        if isinstance(channel, Email):
            event = channel.normalise(request.body)
            return (
                None if isinstance(event, Answer) else await take_in(self._gateway, channel, event)
            )
        received = await webhook.receive(self._gateway, channel, request, asyncio.Event().wait)
        player.hear(said, received.answer.body)
        await received.conclude()
        return received.turn

    async def seen(self) -> Seen:
        """What has happened on the platforms since this was last asked."""
        await self._gateway.services.jobs.idle()
        messages, notes, self._notes = [], self._notes, []
        for name, (player, _) in self._stages.items():
            notes += player.refusals
            for shown in player.screen:
                if name == self._name:
                    messages.append(shown.text)
                else:
                    notes.append(f"sent on {name}: {shown.text}")
            player.screen, player.refusals = [], []
        desk = DeliveryDesk(self._gateway.services.store)
        for delivery in reversed(await desk.find(("undelivered", "in_doubt", "waiting", "held"))):
            if (delivery.id, delivery.status) not in self._reported:
                self._reported.add((delivery.id, delivery.status))
                notes.append(f"{delivery.status}: {delivery.error or 'a person has the session'}")
        return Seen(messages, notes)
