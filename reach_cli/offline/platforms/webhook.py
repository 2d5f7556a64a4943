"""The side of a company's own system."""

import base64
from collections.abc import Mapping
from typing import Any, ClassVar

import orjson

from reach_cli.channels.channel import Request
from reach_cli.core.errors import Unauthorized
from reach_cli.core.secrets import Secret
from reach_cli.offline.platforms.player import FILE, Player, Said, Served, Shown
from reach_cli.resilience import standard_webhooks

_SECRET = Secret("whsec_cGxheWVkLXNlY3JldC1vZi0yNC1ieXRlcw==")


class WebhookPlayer(Player):
    credentials: ClassVar[Mapping[str, Any]] = {"secret": _SECRET.template}
    deadline = 15
    accepted = Served(b"", 204)
    errors: ClassVar[Mapping[str, Served]] = {
        "busy": Served(b"", 503),
        "rate_limit": Served(b"", 429, {"Retry-After": "1"}),
        "token_expired": Served(b"", 401),
        "refused": Served(b"", 410),
    }

    def request(self, said: Said) -> Request:
        file = {"name": "a.png", "data": base64.b64encode(FILE).decode()}
        data = {
            "user_id": said.user,
            "session_id": said.group,
            "text": said.text,
            "files": [file] if said.with_file else [],
        }
        kind = "message.sent" if said.by_bot else "message.received"
        body = orjson.dumps({"type": kind, "data": data})
        headers = standard_webhooks.sign(_SECRET, f"msg_{said.number}", body, self.clock.now())
        return Request("POST", {}, headers, body)

    def api(self, path: str, call: Request) -> Served:
        try:
            standard_webhooks.verify(_SECRET, call.headers, call.body, self.clock.now())
        except Unauthorized:
            return self._refuse("token_expired")
        data = orjson.loads(call.body)["data"]
        return self._show(Shown(data["user_id"], data["plain_text"], data))
