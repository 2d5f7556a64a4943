"""Chatwoot's side."""

import hmac
from collections.abc import Mapping
from typing import Any, ClassVar

import orjson

from reach_cli.channels.channel import Request
from reach_cli.offline.platforms.player import (
    A_FILE,
    NOT_FOUND,
    Player,
    Said,
    Served,
    Shown,
    number_for,
)

_SECRET, _TOKEN = "played-secret", "played-access-token"


class ChatwootPlayer(Player):
    credentials: ClassVar[Mapping[str, Any]] = {
        "account_id": 1,
        "access_token": _TOKEN,
        "secret": _SECRET,
        "inbox_id": 2,
        "contact_id": 3,
    }
    accepted = Served({"id": 1, "status": "pending"})
    errors: ClassVar[Mapping[str, Served]] = {
        "busy": Served(b"Service Unavailable", 503),
        "rate_limit": Served(b"Retry later", 429, {"Retry-After": "1"}),
        "token_expired": Served({"error": "Invalid Access Token"}, 401),
        "refused": Served({"error": "Resource could not be found"}, 404),
        "too_long": Served({"error": "Content is too long"}, 422),
    }

    def request(self, said: Said) -> Request:
        file = {"file_type": "image", "data_url": f"{self.api_base}/file"}
        return self.signed(
            {
                "event": "message_created",
                "id": said.number,
                "content": said.text,
                "message_type": "outgoing" if said.by_bot else "incoming",
                "private": False,
                "sender": {"id": number_for(said.user), "name": said.user},
                "account": {"id": 1},
                "inbox": {"id": 2},
                "conversation": {"id": number_for(said.group or said.user), "status": "pending"},
                "attachments": [file] if said.with_file else [],
            }
        )

    def signed(self, payload: Any) -> Request:
        body, now = orjson.dumps(payload), self._seconds
        digest = hmac.digest(_SECRET.encode(), f"{now}.".encode() + body, "sha256")
        headers = {"x-chatwoot-timestamp": now, "x-chatwoot-signature": f"sha256={digest.hex()}"}
        return Request("POST", {}, headers, body)

    def api(self, path: str, call: Request) -> Served:
        if path == "/file":
            return A_FILE
        body = orjson.loads(call.body)
        match path.removeprefix("/api/v1/accounts/1/").split("/"):
            case ["conversations"]:
                shown = Shown("new ticket", body["message"]["content"], body)
            case ["conversations", chat, "messages"]:
                shown = Shown(chat, body["content"], body)
            case ["conversations", chat, "toggle_status"]:
                shown = Shown(chat, f"[the conversation is now {body['status']}]", body)
            case _:
                return NOT_FOUND
        allowed = call.headers.get("api-access-token") == _TOKEN
        return self._show(shown, allowed=allowed, fits=len(shown.text) <= 150_000)
