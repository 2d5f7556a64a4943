"""WeChat's and WeCom's side."""

from collections.abc import Mapping
from typing import Any, ClassVar

import orjson

from reach_cli.channels.channel import Request
from reach_cli.channels.tencent import Envelope, read_xml, signature, write_xml
from reach_cli.core.clock import Clock
from reach_cli.core.rate import Rate
from reach_cli.core.secrets import Secret
from reach_cli.offline.platforms.player import A_FILE, NOT_FOUND, Player, Said, Served, Shown

_ACCOUNT = "wx0123456789abcdef"
_SHARED = {"token": "played-token", "encoding_aes_key": "PlayedEncodingAesKey" + "0" * 23}
_ENVELOPE = Envelope(Secret(_SHARED["encoding_aes_key"]), _ACCOUNT)


def _error(code: int, text: str) -> Served:
    return Served({"errcode": code, "errmsg": text})


class _Tencent(Player):
    accepted = _error(0, "ok")
    errors: ClassVar[Mapping[str, Served]] = {
        "busy": _error(-1, "system error"),
        "rate_limit": _error(45009, "api freq out of limit"),
        "token_expired": _error(42001, "access_token expired"),
        "refused": _error(40003, "invalid user"),
        "too_long": _error(45002, "content size out of limit"),
        "closed": _error(45047, "out of response count limit"),
    }

    def request(self, said: Said) -> Request:
        fields: dict[str, str | int] = {
            "ToUserName": _ACCOUNT,
            "FromUserName": said.user,
            "CreateTime": int(self._seconds),
            "MsgId": 24_000_000_000_000_000 + said.number,
        }
        if said.by_bot:
            fields |= {"MsgType": "event", "Event": "MASSSENDJOBFINISH"}
        elif said.with_file:
            fields |= {"MsgType": "image", "MediaId": "played-media"}
        else:
            fields |= {"MsgType": "text", "Content": said.text}
        sealed, signed = _ENVELOPE.seal(write_xml(fields)), (_SHARED["token"], self._seconds, "7")
        query = {"timestamp": signed[1], "nonce": "7", "msg_signature": signature(*signed, sealed)}
        return Request("POST", query, {}, write_xml({"ToUserName": _ACCOUNT, "Encrypt": sealed}))

    def api(self, path: str, call: Request) -> Served:
        allowed = self._takes(call.query.get("access_token"))
        if path in ("/cgi-bin/stable_token", "/cgi-bin/gettoken"):
            secret = call.query.get("corpsecret") or orjson.loads(call.body)["secret"]
            if secret != "played-secret":
                return _error(40001 if call.query else 40125, "invalid secret")
            return Served({"access_token": self._issue_token(), "expires_in": 7200})
        if path == "/cgi-bin/media/get":
            return A_FILE if allowed else self.errors["token_expired"]
        if path not in ("/cgi-bin/message/custom/send", "/cgi-bin/message/send"):
            return NOT_FOUND
        message = orjson.loads(call.body)
        content = message[message["msgtype"]]
        cards = [f"[card] {card['title']} {card['url']}" for card in content.get("articles", ())]
        shown = Shown(message["touser"], content.get("content") or "\n".join(cards), message)
        return self._send(shown, allowed=allowed, fits=len(shown.text.encode()) <= 2048)

    def _send(self, shown: Shown, *, allowed: bool, fits: bool) -> Served:
        return self._show(shown, allowed=allowed, fits=fits)


class WeComPlayer(_Tencent):
    credentials: ClassVar[Mapping[str, Any]] = {
        **_SHARED,
        "corp_id": _ACCOUNT,
        "agent_id": 1000002,
        "corp_secret": "played-secret",
    }
    chat_rate = Rate(30, 60)


class WeChatPlayer(_Tencent):
    credentials: ClassVar[Mapping[str, Any]] = {
        **_SHARED,
        "app_id": _ACCOUNT,
        "app_secret": "played-secret",
    }

    def __init__(self, clock: Clock, api_base: str) -> None:
        super().__init__(clock, api_base)
        self._allowances: dict[str, int] = {}
        self._heard: set[int] = set()

    def request(self, said: Said) -> Request:
        if said.number not in self._heard:
            self._heard.add(said.number)
            self._allowances[said.user] = 5
        return super().request(said)

    def hear(self, said: Said, answer: bytes) -> None:
        if answer not in (b"", b"success"):
            reply = read_xml(_ENVELOPE.open(read_xml(answer)["Encrypt"]))
            self.screen.append(Shown(reply["ToUserName"], reply["Content"], reply))

    def _send(self, shown: Shown, *, allowed: bool, fits: bool) -> Served:
        if allowed and self._allowances.get(shown.chat, 0) < 1:
            return self._refuse("closed")
        before = len(self.screen)
        try:
            return self._show(shown, allowed=allowed, fits=fits)
        finally:
            if len(self.screen) > before:
                self._allowances[shown.chat] -= 1
