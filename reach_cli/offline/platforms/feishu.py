"""Feishu's side."""

import base64
import hashlib
import os
from collections.abc import Mapping
from typing import Any, ClassVar

import orjson
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes

from reach_cli.channels.channel import Request
from reach_cli.core.rate import Rate
from reach_cli.offline.platforms.player import A_FILE, NOT_FOUND, Player, Said, Served, Shown

_KEY, _TOKEN = b"played-encrypt-key", "played-verification-token"


class FeishuPlayer(Player):
    credentials: ClassVar[Mapping[str, Any]] = {
        "app_id": "cli_played",
        "app_secret": "played-secret",
        "verification_token": _TOKEN,
        "encrypt_key": _KEY.decode(),
    }
    deadline = 3
    deliveries = 5
    chat_rate = Rate(5, 1)
    accepted = Served({"code": 0, "msg": "success", "data": {"message_id": "om_played"}})
    errors: ClassVar[Mapping[str, Served]] = {
        "busy": Served({"code": 2200, "msg": "Internal Error"}, 500),
        "rate_limit": Served(
            {"code": 99991400, "msg": "request trigger frequency limit"},
            429,
            {"x-ogw-ratelimit-reset": "1"},
        ),
        "token_expired": Served({"code": 99991663, "msg": "Invalid access token"}, 400),
        "refused": Served({"code": 230002, "msg": "Bot can not be outside the group"}, 400),
        "too_long": Served({"code": 230025, "msg": "The length reaches its limit"}, 400),
    }

    def request(self, said: Said) -> Request:
        chat, mention = f"oc_{said.group or said.user}", "@_user_1 " if said.group else ""
        content = {"image_key": "img_played"} if said.with_file else {"text": mention + said.text}
        message = {
            "message_id": f"om_{said.number}.{chat}",
            "chat_id": chat,
            "chat_type": "group" if said.group else "p2p",
            "message_type": "image" if said.with_file else "text",
            "content": orjson.dumps(content).decode(),
            "mentions": [{"key": "@_user_1", "name": "bot"}] if said.group else [],
        }
        sender = {
            "sender_id": {"open_id": f"ou_{said.user}"},
            "sender_type": "app" if said.by_bot else "user",
        }
        header = {
            "event_id": os.urandom(8).hex(),
            "event_type": "im.message.receive_v1",
            "create_time": f"{self._seconds}000",
            "token": _TOKEN,
        }
        return self.sealed(
            {"schema": "2.0", "header": header, "event": {"sender": sender, "message": message}}
        )

    def sealed(self, event: Any) -> Request:
        plain, start, now = orjson.dumps(event), os.urandom(16), self._seconds
        fill = 16 - len(plain) % 16
        encryptor = Cipher(
            algorithms.AES(hashlib.sha256(_KEY).digest()), modes.CBC(start)
        ).encryptor()
        sealed = start + encryptor.update(plain + bytes([fill]) * fill) + encryptor.finalize()
        body = orjson.dumps({"encrypt": base64.b64encode(sealed).decode()})
        headers = {
            "x-lark-request-timestamp": now,
            "x-lark-request-nonce": "7",
            "x-lark-signature": hashlib.sha256(f"{now}7".encode() + _KEY + body).hexdigest(),
        }
        return Request("POST", {}, headers, body)

    def api(self, path: str, call: Request) -> Served:
        allowed = self._takes(call.headers.get("authorization", "").removeprefix("Bearer "))
        body = orjson.loads(call.body or b"{}")
        match path.split("/")[2:]:
            case ["auth", *_] if body["app_secret"] == self.credentials["app_secret"]:
                token = self._issue_token()
                return Served({"code": 0, "tenant_access_token": token, "expire": 7200})
            case ["auth", *_]:
                return Served({"code": 10014, "msg": "app secret invalid"})
            case ["im", "v1", "messages", _, "resources", _]:
                return A_FILE if allowed else self.errors["token_expired"]
            case ["im", "v1", "messages"]:
                chat = body["receive_id"]
            case ["im", "v1", "messages", parent, "reply"]:
                chat = parent.partition(".")[2]
            case _:
                return NOT_FOUND
        lines = orjson.loads(body["content"])["zh_cn"]["content"]
        text = "\n".join("".join(map(_visible, line)) for line in lines)
        fits = len(call.body) <= 30 * 1024
        return self._show(Shown(chat, text, body), allowed=allowed, fits=fits, key=body["uuid"])


def _visible(element: dict[str, str]) -> str:
    link = element.get("href", element["text"])
    return element["text"] if link == element["text"] else f"{element['text']} <{link}>"
