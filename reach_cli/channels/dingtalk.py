"""A DingTalk robot in HTTP mode."""

import base64
import hmac
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

import orjson

from reach_cli.channels.api import BUSY, STALE_TOKEN, THROTTLED, Meaning, TokenChannel, refused
from reach_cli.channels.channel import Address, Content, Event, Incoming, Part, Request, Throttled
from reach_cli.channels.markup.blocks import Block, Style, picture_of
from reach_cli.channels.markup.dialects import Markdown, Plain, Unescaped
from reach_cli.channels.markup.split import json_bytes, written
from reach_cli.channels.payload import json_object, list_at, text_at, texts_at
from reach_cli.config.accounts import DingTalkAccount
from reach_cli.core.errors import CallFailed
from reach_cli.core.limits import Token
from reach_cli.core.message import File
from reach_cli.core.rate import Rate
from reach_cli.resilience.signatures import require_fresh, require_match

# The limit of 20,000 is on the whole body; the API's own, on msgParam, is 15,000.
_BYTES = 14_000


class _Markdown(Unescaped):
    marks: ClassVar[Mapping[Style, tuple[str, str]]] = {"bold": ("**", "**"), "italic": ("*", "*")}

    def write(self, blocks: Sequence[Block]) -> str:
        """A single line break would show as a space."""
        return "\n\n".join(filter(None, super().write(blocks).split("\n")))


class DingTalk(TokenChannel[DingTalkAccount]):
    settings_type = DingTalkAccount
    default_api_base = "https://api.dingtalk.com"
    account_rate = Rate(20, 1)
    codes: ClassVar[Mapping[str, Meaning]] = {
        "-1": BUSY,
        "InvalidAuthentication": STALE_TOKEN,
        **dict.fromkeys(("130101", "410100", "Forbidden.AccessDenied.QpsLimitForApi"), THROTTLED),
        "invalidClientIdOrSecret": refused("check app_key and app_secret"),
    }

    def verify(self, request: Request) -> Any:
        secret, timestamp = self.settings.app_secret.get(), request.headers.get("timestamp", "")
        digest = hmac.digest(secret.encode(), f"{timestamp}\n{secret}".encode(), "sha256")
        require_match(base64.b64encode(digest).decode(), request.headers.get("sign"))
        require_fresh(timestamp, self.outbound.clock.now(), within=3600, per_second=1000)
        return json_object(request.body)

    def normalise(self, payload: Any) -> Event:
        sender = text_at(payload, "senderId")
        if not payload.get("msgtype") or (sender and sender == payload.get("chatbotUserId")):
            return None
        user, chat = text_at(payload, "senderStaffId") or sender, text_at(payload, "conversationId")
        pieces = [payload.get("text"), payload.get("content")]
        pieces += list_at(payload, "content.richText")
        address: Address = {"to": chat if text_at(payload, "conversationType") == "2" else user}
        # The signature does not cover the body, so the body cannot name just any address.
        if self.is_own(text_at(payload, "sessionWebhook"), "oapi.dingtalk.com"):
            address |= texts_at(payload, url="sessionWebhook", until="sessionWebhookExpiredTime")
        return Incoming(
            id=text_at(payload, "msgId"),
            user=user,
            conversation=chat,
            text="".join(text_at(piece, "content", "text", "recognition") for piece in pieces),
            address=address,
            downloads=[
                File(text_at(piece, "fileName", "type") or text_at(payload, "msgtype"), url=code)
                for piece in pieces
                if (code := text_at(piece, "downloadCode"))
            ],
            metadata=texts_at(payload, sender_name="senderNick"),
        )

    def render(self, content: Content) -> list[Part]:
        pictures = [card for card in content.attachments if picture_of(card)]
        blocks = content.blocks(*pictures)
        if _Markdown().suits(blocks):
            title = " ".join(blocks[0].text.split())[:30]
            texts = written(blocks, _Markdown(), _BYTES, json_bytes)
            parts = [{"title": title, "text": text} for text in texts]
        else:
            parts = [{"content": text} for text in written(blocks, Plain(), _BYTES, json_bytes)]
        images = [(card.title or "🖼", Markdown().link("", picture_of(card))) for card in pictures]
        return [*parts, *({"title": title[:30], "text": f"!{link}"} for title, link in images)]

    def chat_rate(self, address: Address) -> Rate:
        return Rate(20, 60)

    async def send(self, address: Address, part: Part, key: str) -> None:
        kind = "markdown" if "title" in part else "text"
        until = address.get("until", "")
        if until.isdecimal() and self.outbound.clock.now() + 60 < int(until) / 1000:
            await self.call("POST", address["url"], json={"msgtype": kind, kind: part})
            return
        message: dict[str, Any] = {
            "robotCode": self._robot_code,
            "msgKey": f"sample{kind.title()}",
            "msgParam": orjson.dumps(part).decode(),
        }
        if address["to"].startswith("cid"):
            path, whom = "groupMessages/send", {"openConversationId": address["to"]}
        else:
            path, whom = "oToMessages/batchSend", {"userIds": [address["to"]]}
        body = (await self.authorised("POST", f"/v1.0/robot/{path}", json=message | whom)).json()
        if list_at(body, "flowControlledStaffIdList"):
            raise Throttled(f"{self.peer} limits the messages to this user")
        if list_at(body, "invalidStaffIdList"):
            raise CallFailed(f"{self.peer} does not know this user", maybe_sent=False)

    @property
    def _robot_code(self) -> str:
        return (self.settings.robot_code or self.settings.app_key).get()

    def error_in(self, body: Any) -> tuple[str, str] | None:
        code = text_at(body, "errcode", "code")
        return None if code in ("", "0") else (code, text_at(body, "errmsg", "message"))

    def carrying(self, token: str) -> dict[str, dict[str, str]]:
        return {"headers": {"x-acs-dingtalk-access-token": token}}

    async def new_token(self) -> Token:
        grant = {"appKey": self.settings.app_key.get(), "appSecret": self.settings.app_secret.get()}
        body = await self.call("POST", "/v1.0/oauth2/accessToken", json=grant)
        return self.token_in(body, "accessToken", "expireIn")

    async def download(self, file: File) -> File:
        asked = {"downloadCode": file.url, "robotCode": self._robot_code}
        found = await self.authorised("POST", "/v1.0/robot/messageFiles/download", json=asked)
        return File(file.name, url=text_at(found.json(), "downloadUrl") or None)

    async def register(self, url: str) -> str:
        return (
            "In the robot's configuration (机器人配置), choose HTTP mode (HTTP模式) and enter:\n"
            f"  Message address (消息接收地址): {url}\n"
            "Then grant the permission to send robot messages, and publish the application."
        )
