"""A WeChat Official Account."""

import os
from collections.abc import Mapping, Sequence
from itertools import accumulate
from typing import Any, ClassVar

from reach_cli.channels import tencent
from reach_cli.channels.api import (
    BUSY,
    CLOSED,
    STALE_TOKEN,
    THROTTLED,
    Meaning,
    TokenChannel,
    refused,
)
from reach_cli.channels.channel import Address, Answer, CannotPush, Content, Event, Part, Request
from reach_cli.channels.markup.split import utf8_bytes, written
from reach_cli.config.accounts import WeChatAccount
from reach_cli.core.errors import Unauthorized
from reach_cli.core.limits import Token
from reach_cli.core.message import File
from reach_cli.core.rate import Rate

_ROOM = tencent.TEXT_BYTES - 48  # The rest is for a note.


class WeChat(TokenChannel[WeChatAccount]):
    settings_type = WeChatAccount
    has_distinctive_ids = True
    default_api_base = "https://api.weixin.qq.com"
    acknowledgement = Answer(b"success")
    # WeChat publishes a daily quota only.
    account_rate = Rate(100, 1)
    inline_seconds: ClassVar[float] = 4
    error_in = staticmethod(tencent.error_in)
    codes: ClassVar[Mapping[str, Meaning]] = {
        "-1": BUSY,
        **dict.fromkeys(("40001", "40014", "42001"), STALE_TOKEN),
        **dict.fromkeys(("45009", "45011"), THROTTLED),
        **dict.fromkeys(("45015", "45047", "48001"), CLOSED),
        "40013": refused("check app_id"),
        "40125": refused("check app_secret"),
        "40164": refused("add this server's address to the account's IP allow list"),
    }

    def _envelope(self) -> tencent.Envelope | None:
        key = self.settings.encoding_aes_key if self.settings.mode == "safe" else None
        return tencent.Envelope(key, self.settings.app_id.get()) if key else None

    def verify(self, request: Request) -> Any:
        token, now, envelope = self.settings.token, self.outbound.clock.now(), self._envelope()
        if request.method == "GET":
            tencent.require_signed(request, token, now)
            return Answer(request.query.get("echostr", "").encode())
        if envelope is None:
            tencent.require_signed(request, token, now)
            return tencent.read_xml(request.body)
        sealed = tencent.read_xml(request.body).get("Encrypt")
        if not sealed:
            raise Unauthorized("the message is not encrypted; choose safe mode on the platform")
        tencent.require_signed(request, token, now, sealed)
        return tencent.read_xml(envelope.open(sealed))

    def normalise(self, payload: Any) -> Event:
        return payload if isinstance(payload, Answer) else tencent.incoming(payload)

    def render(self, content: Content) -> list[Part]:
        # Cards go as text: each message of their own would spend a fifth of the allowance.
        texts = written(content.blocks(), tencent.Anchored(), _ROOM, utf8_bytes)
        return [{"text": text} for text in texts]

    @property
    def allowance(self) -> int:
        return 5 if self.settings.app_secret else 0

    def inline(self, parts: Sequence[Part]) -> tuple[Part, int]:
        sizes = accumulate(utf8_bytes(part["text"]) + 2 for part in parts)
        count = sum(size <= _ROOM + 2 for size in sizes)
        return {"text": "\n\n".join(part["text"] for part in parts[:count])}, count

    def with_note(self, part: Part | None, note: str) -> Part:
        return {"text": f"{part['text']}\n\n{note}" if part else note}

    def answer(self, address: Address, part: Part) -> Answer:
        now = int(self.outbound.clock.now())
        reply = tencent.write_xml(
            {
                "ToUserName": address["to"],
                "FromUserName": address["from"],
                "CreateTime": now,
                "MsgType": "text",
                "Content": part["text"],
            }
        )
        if envelope := self._envelope():
            sealed, nonce = envelope.seal(reply), os.urandom(8).hex()
            signed = tencent.signature(self.settings.token.get(), str(now), nonce, sealed)
            reply = tencent.write_xml(
                {"Encrypt": sealed, "MsgSignature": signed, "TimeStamp": now, "Nonce": nonce}
            )
        return Answer(reply, "application/xml")

    async def send(self, address: Address, part: Part, key: str) -> None:
        message = {"touser": address["to"], "msgtype": "text", "text": {"content": part["text"]}}
        (await self.authorised("POST", "/cgi-bin/message/custom/send", json=message)).json()

    async def new_token(self) -> Token:
        if not self.settings.app_secret:
            raise CannotPush(f"{self.peer} has no app_secret")
        # Unlike /cgi-bin/token, this does not end the token that the company's other systems hold.
        grant = {
            "grant_type": "client_credential",
            "appid": self.settings.app_id.get(),
            "secret": self.settings.app_secret.get(),
        }
        body = await self.call("POST", "/cgi-bin/stable_token", json=grant)
        return self.token_in(body, "access_token", "expires_in")

    async def download(self, file: File) -> File:
        return await self.file_at(file, "/cgi-bin/media/get", params={"media_id": file.url})

    async def check(self) -> str:
        self._envelope()
        if not self.allowance:
            return "it has no app_secret, so a slow answer waits for the user's next message"
        return await super().check()

    async def register(self, url: str) -> str:
        mode = "safe mode (安全模式)" if self.settings.mode == "safe" else "plain mode (明文模式)"
        return (
            "In the Official Account's server configuration (服务器配置), enter:\n"
            f"  URL: {url}\n"
            "  Token and EncodingAESKey: the values of token and encoding_aes_key\n"
            f"  Encryption: {mode}\n"
            "Then add this server's address to the IP allow list (IP白名单)."
        )
