"""Telegram's side."""

from collections.abc import Mapping
from typing import Any, ClassVar
from xml.etree.ElementTree import ParseError

import orjson
from defusedxml.ElementTree import fromstring

from reach_cli.channels.channel import Request
from reach_cli.channels.markup.split import utf16_units
from reach_cli.core.clock import Clock
from reach_cli.core.rate import Rate
from reach_cli.offline.platforms.player import (
    A_FILE,
    NOT_FOUND,
    Player,
    Said,
    Served,
    Shown,
    number_for,
)

_TOKEN, _SECRET = "123456:played-token", "played-secret-token"


def _error(code: int, description: str, **parameters: int) -> Served:
    body = {"ok": False, "error_code": code, "description": description, "parameters": parameters}
    return Served(body, code)


def _result(value: Any) -> Served:
    return Served({"ok": True, "result": value})


class TelegramPlayer(Player):
    credentials: ClassVar[Mapping[str, Any]] = {"bot_token": _TOKEN, "secret_token": _SECRET}
    chat_rate = Rate(1, 1)
    accepted = _result({"message_id": 1})
    errors: ClassVar[Mapping[str, Served]] = {
        "busy": _error(503, "Service Unavailable"),
        "rate_limit": _error(429, "Too Many Requests: retry after 1", retry_after=1),
        "token_expired": _error(401, "Unauthorized"),
        "refused": _error(403, "Forbidden: bot was blocked by the user"),
        "too_long": _error(400, "Bad Request: message is too long"),
        "bad_markup": _error(400, "Bad Request: can't parse entities"),
    }

    def __init__(self, clock: Clock, api_base: str) -> None:
        super().__init__(clock, api_base)
        self.webhook: dict[str, Any] = {"url": ""}
        self.updates: list[Any] = []
        """What `getUpdates` gives, until it is confirmed."""
        self.supergroups: dict[int, int] = {}
        """The new id of each group that has become one."""

    def request(self, said: Said) -> Request:
        user = number_for(said.user)
        chat = (-number_for(said.group), "supergroup") if said.group else (user, "private")
        photo = {"file_id": "played-file", "file_unique_id": "f", "width": 1, "height": 1}
        message = {
            "message_id": said.number,
            "date": int(self._seconds),
            "from": {"id": user, "is_bot": said.by_bot, "first_name": said.user},
            "chat": {"id": chat[0], "type": chat[1]},
            **({"photo": [photo], "caption": said.text} if said.with_file else {"text": said.text}),
        }
        body = orjson.dumps({"update_id": said.number, "message": message})
        return Request("POST", {}, {"x-telegram-bot-api-secret-token": _SECRET}, body)

    def api(self, path: str, call: Request) -> Served:
        if path == f"/file/bot{_TOKEN}/photos/1.png":
            return A_FILE
        if not path.startswith(f"/bot{_TOKEN}/"):
            return self.errors["token_expired"]
        body = orjson.loads(call.body)
        match path.rpartition("/")[2]:
            case "sendMessage" | "sendPhoto":
                return self._message(body)
            case "getUpdates" if self.webhook["url"]:
                return _error(409, "Conflict: can't use getUpdates while webhook is active")
            case "getUpdates":
                self.updates = [u for u in self.updates if u["update_id"] >= body.get("offset", 0)]
                return _result(self.updates[:100])
            case "setWebhook" | "deleteWebhook":
                self.webhook = {"url": ""} | body
                return _result(True)
            case "getWebhookInfo":
                return _result({"url": self.webhook["url"]})
            case "getMe":
                return _result({"id": 123456, "is_bot": True, "username": "played_bot"})
            case "getFile":
                return _result({"file_path": "photos/1.png"})
        return NOT_FOUND

    def _message(self, body: Any) -> Served:
        if moved := self.supergroups.get(body["chat_id"]):
            said = "Bad Request: group chat was upgraded to a supergroup chat"
            return _error(400, said, migrate_to_chat_id=moved)
        try:
            tree = fromstring(f"<text>{body.get('text') or body['caption']}</text>")
        except ParseError:
            return self._refuse("bad_markup")
        fits = utf16_units("".join(tree.itertext())) <= 4096
        for link in tree.iter("a"):
            if link.text != link.get("href"):
                link.text = f"{link.text} <{link.get('href')}>"
        text = "".join(tree.itertext())
        shown = f"[image] {body['photo']} {text}".strip() if "photo" in body else text
        return self._show(Shown(str(body["chat_id"]), shown, body), fits=fits)
