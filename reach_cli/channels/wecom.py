"""A WeCom application."""

import re
from collections.abc import Mapping
from typing import Any, ClassVar

from reach_cli.channels import tencent
from reach_cli.channels.api import BUSY, STALE_TOKEN, THROTTLED, Meaning, TokenChannel, refused
from reach_cli.channels.channel import Address, Answer, Content, Event, Part, Request
from reach_cli.channels.markup.blocks import Style, safe_link
from reach_cli.channels.markup.dialects import Unescaped
from reach_cli.channels.markup.split import utf8_bytes, written
from reach_cli.channels.payload import text_at
from reach_cli.config.accounts import WeComAccount
from reach_cli.core.errors import CallFailed, Invalid
from reach_cli.core.limits import Token
from reach_cli.core.message import File
from reach_cli.core.rate import Rate
from reach_cli.core.reply import Attachment


class _Markdown(Unescaped):
    marks: ClassVar[Mapping[Style, tuple[str, str]]] = {"bold": ("**", "**")}

    def code(self, text: str) -> str:
        return f"`{text}`"


class WeCom(TokenChannel[WeComAccount]):
    settings_type = WeComAccount
    default_api_base = "https://qyapi.weixin.qq.com"
    account_rate = Rate(10_000, 60)
    error_in = staticmethod(tencent.error_in)
    codes: ClassVar[Mapping[str, Meaning]] = {
        "-1": BUSY,
        **dict.fromkeys(("40014", "42001"), STALE_TOKEN),
        **dict.fromkeys(("45009", "45033"), THROTTLED),
        "40001": refused("check corp_secret"),
        "40013": refused("check corp_id"),
        "40056": refused("check agent_id"),
        "60020": refused("add this server's address to the application's trusted IPs"),
        "81013": refused("the user is not in the application's visible range"),
    }

    def _envelope(self) -> tencent.Envelope:
        return tencent.Envelope(self.settings.encoding_aes_key, self.settings.corp_id.get())

    def verify(self, request: Request) -> Any:
        is_check = request.method == "GET"
        fields = request.query if is_check else tencent.read_xml(request.body)
        sealed = fields.get("echostr" if is_check else "Encrypt", "")
        tencent.require_signed(request, self.settings.token, self.outbound.clock.now(), sealed)
        content = self._envelope().open(sealed)
        return Answer(content) if is_check else tencent.read_xml(content)

    def normalise(self, payload: Any) -> Event:
        return payload if isinstance(payload, Answer) else tencent.incoming(payload)

    def render(self, content: Content) -> list[Part]:
        cards = [card for card in content.attachments if _is_article(card)]
        blocks = content.blocks(*cards)
        kind = "markdown" if _Markdown().suits(blocks) else "text"
        dialect = _Markdown() if kind == "markdown" else tencent.Anchored()
        texts = written(blocks, dialect, tencent.TEXT_BYTES, utf8_bytes)
        return [
            *({"msgtype": kind, kind: {"content": text}} for text in texts),
            *({"msgtype": "news", "news": {"articles": [_article(card)]}} for card in cards),
        ]

    def chat_rate(self, address: Address) -> Rate:
        return Rate(30, 60)

    def address(self, to: str) -> Address:
        address = super().address(to)
        if "@all" in re.split(r"\s*\|\s*", address["to"].strip()):
            raise Invalid(f"{self.peer} does not send to everybody", help="name the users: a|b")
        return address

    async def send(self, address: Address, part: Part, key: str) -> None:
        message = {"touser": address["to"], "agentid": self.settings.agent_id, **part}
        body = (await self.authorised("POST", "/cgi-bin/message/send", json=message)).json()
        if missed := text_at(body, "invaliduser", "unlicenseduser"):
            raise CallFailed(
                f"{self.peer} did not reach {missed}",
                maybe_sent="|" in address["to"],
                help=self.codes["81013"].cure,
            )

    async def new_token(self) -> Token:
        grant = {
            "corpid": self.settings.corp_id.get(),
            "corpsecret": self.settings.corp_secret.get(),
        }
        body = await self.call("GET", "/cgi-bin/gettoken", params=grant)
        return self.token_in(body, "access_token", "expires_in")

    async def download(self, file: File) -> File:
        return await self.file_at(file, "/cgi-bin/media/get", params={"media_id": file.url})

    async def check(self) -> str:
        self._envelope()
        return await super().check()

    async def register(self, url: str) -> str:
        return (
            "In the application's settings, under Receive Messages (接收消息), enter:\n"
            f"  URL: {url}\n"
            "  Token and EncodingAESKey: the values of token and encoding_aes_key\n"
            "Then add this server's address to its trusted IPs (企业可信IP)."
        )


def _article(card: Attachment) -> dict[str, str]:
    return {
        "title": card.title,
        "description": card.text,
        "url": safe_link(card.url),
        "picurl": safe_link(card.image_url),
    }


def _is_article(card: Attachment) -> bool:
    """WeCom cuts a longer title or description without a word."""
    fits = 0 < utf8_bytes(card.title) <= 128 and utf8_bytes(card.text) <= 512
    return card.type == "link_card" and fits and bool(safe_link(card.url))
