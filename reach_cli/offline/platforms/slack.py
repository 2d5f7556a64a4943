"""Slack's side."""

import hmac
import os
from collections.abc import Mapping
from html import escape, unescape
from typing import Any, ClassVar

import orjson

from reach_cli.channels.channel import Request
from reach_cli.core.rate import Rate
from reach_cli.offline.platforms.player import A_FILE, NOT_FOUND, Player, Said, Served, Shown

_SECRET, _TOKEN = "played-signing-secret", "xoxb-played"


def _error(name: str) -> Served:
    return Served({"ok": False, "error": name})


class SlackPlayer(Player):
    credentials: ClassVar[Mapping[str, Any]] = {"signing_secret": _SECRET, "bot_token": _TOKEN}
    deadline = 3
    deliveries = 4
    chat_rate = Rate(1, 1)
    accepted = Served({"ok": True, "ts": "1700000000.000100"})
    errors: ClassVar[Mapping[str, Served]] = {
        "busy": _error("service_unavailable"),
        "rate_limit": Served({"ok": False, "error": "ratelimited"}, 429, {"Retry-After": "1"}),
        "token_expired": _error("invalid_auth"),
        "refused": _error("not_in_channel"),
        "too_long": _error("msg_too_long"),
    }

    def request(self, said: Said) -> Request:
        event: dict[str, Any] = {
            "type": "app_mention" if said.group else "message",
            "user": said.user,
            "text": "<@UBOT> " * bool(said.group) + escape(said.text, quote=False),
            "channel": f"C{said.group}" if said.group else f"D{said.user}",
            "channel_type": "channel" if said.group else "im",
            "ts": f"1700000000.{said.number:06}",
        }
        if said.by_bot:
            event["bot_id"] = "B1"
        if said.with_file:
            file = {
                "name": "a.png",
                "mimetype": "image/png",
                "url_private": f"{self.api_base}/file",
            }
            event |= {"subtype": "file_share", "files": [file]}
        envelope = {"type": "event_callback", "event_id": f"Ev{os.urandom(5).hex()}"}
        return self.signed(envelope | {"event": event, "authorizations": [{"user_id": "UBOT"}]})

    def signed(self, payload: Any) -> Request:
        body, now = orjson.dumps(payload), self._seconds
        digest = hmac.digest(_SECRET.encode(), f"v0:{now}:".encode() + body, "sha256")
        headers = {"x-slack-request-timestamp": now, "x-slack-signature": f"v0={digest.hex()}"}
        return Request("POST", {}, headers, body)

    def api(self, path: str, call: Request) -> Served:
        allowed = call.headers.get("authorization") == f"Bearer {_TOKEN}"
        if path == "/api/chat.postMessage":
            body = orjson.loads(call.body)
            images = [f"[image] {block['image_url']}" for block in body.get("blocks", ())]
            shown = Shown(body["channel"], "\n".join(images) or unescape(body["text"]), body)
            return self._show(shown, allowed=allowed, fits=len(body["text"]) <= 40_000)
        if not allowed:
            return self.errors["token_expired"]
        known = {
            "/file": A_FILE,
            "/api/auth.test": Served({"ok": True, "user": "bot", "user_id": "UBOT", "team": "T"}),
        }
        return known.get(path, NOT_FOUND)
