"""Tells a client that was answered `pending` how its turn came out."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from typing import Any

import orjson
from yarl import URL

from reach_cli.config.background import Callbacks
from reach_cli.core.errors import CallFailed, Forbidden, Invalid
from reach_cli.core.turn import Status, Turn
from reach_cli.gateway.messaging import outbox
from reach_cli.gateway.run import Run
from reach_cli.resilience import standard_webhooks
from reach_cli.resilience.outbound import Outbound
from reach_cli.resilience.response import BadStatus

CALLBACK = "callback"
"""Its channel in the outbox."""

_TIMEOUT_SECONDS = 15
_KEEP_UNSENT_SECONDS = 86400


def check_url(settings: Callbacks | None, text: str) -> URL:
    """The URL as it will be called, so that no second parser can see another host in it."""
    try:
        url = URL(text)
        host, port = url.raw_host, url.port
    except ValueError:
        host = None
    if not host or url.scheme not in ("http", "https") or url.raw_user or url.raw_password:
        raise Invalid("callback_url: expected an http or https URL with no user name in it")
    names = [f"{host}:{port}", *([host] if port in (80, 443) else [])]
    allowed = (
        pattern.lower().replace("[", "").replace("]", "")
        for pattern in _set_up(settings).allowed_hosts
    )
    if not any(fnmatchcase(name, pattern) for pattern in allowed for name in names):
        raise Forbidden(
            f'callbacks may not go to "{names[-1]}"',
            help="add it to `background.callbacks.allowed_hosts`",
        )
    return url


def _set_up(settings: Callbacks | None) -> Callbacks:
    if settings is None:
        raise Forbidden(
            "callbacks are not set up on this server",
            help="set `background.callbacks: {secret: ..., allowed_hosts: [...]}` in reach.yaml",
        )
    return settings


def endings_of(turn: Turn) -> int:
    """How often the turn has had an outcome that its request could not carry."""
    if turn.status is Status.PENDING or turn.merged_into:
        return 0
    events = [event["event"] for event in turn.events]
    return events.count("settled") or int(turn.background or "person" in events)


def announcement(turn: Turn) -> dict[str, Any]:
    """The same for a callback and a WebSocket."""
    return {
        "session_id": turn.message.session_id,
        "event": f"agent.response.{'failed' if turn.has_failed else 'completed'}",
        "payload": turn.result(),
    }


def call_back(run: Run) -> None:
    """Each turn has its own lane, so that a receiver which fails holds up no other callback."""
    turn, url = run.turn, run.turn.message.callback_url
    if url and endings_of(turn):
        outgoing = outbox.about(
            turn, "notice", CALLBACK, {"to": turn.turn_id, "url": url}, turn.answer
        )
        parts = [announcement(turn)]
        outbox.send_with(run, replace(outgoing, parts=parts, keep_unsent=_KEEP_UNSENT_SECONDS))


@dataclass(frozen=True)
class CallbackSender:
    outbound: Outbound
    settings: Callable[[], Callbacks | None]
    idempotent = True
    """Every attempt has the same `webhook-id`."""

    async def send(self, address: dict[str, Any], part: dict[str, Any], key: str) -> None:
        settings, body = _set_up(self.settings()), orjson.dumps(part)
        await self.outbound.http.request(
            "POST",
            check_url(settings, address["url"]),
            peer="the callback's receiver",
            timeout=_TIMEOUT_SECONDS,
            headers=standard_webhooks.sign(settings.secret, key, body, self.outbound.clock.now()),
            data=body,
        )

    def retry_gap(self, error: CallFailed, attempt: int) -> float | None:
        settings = self.settings()
        is_gone = isinstance(error, BadStatus) and error.response.status == 410
        if settings is None or is_gone or attempt > settings.retries:
            return None
        return max(settings.retry_after, error.retry_after or 0)
