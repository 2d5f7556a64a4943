"""A Feishu or Lark bot."""

import base64
import hashlib
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any, ClassVar
from urllib.parse import quote

import orjson
from cryptography.hazmat.primitives import padding
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes

from reach_cli.channels.api import STALE_TOKEN, THROTTLED, Meaning, TokenChannel, refused
from reach_cli.channels.channel import Address, Answer, Content, Event, Incoming, Part, Request
from reach_cli.channels.markup.blocks import Block
from reach_cli.channels.markup.dialects import without_tags
from reach_cli.channels.markup.split import json_bytes, split
from reach_cli.channels.payload import at, json_object, list_at, text_at, texts_at
from reach_cli.config.accounts import FeishuAccount
from reach_cli.core.errors import ReachError, Unauthorized
from reach_cli.core.limits import Token
from reach_cli.core.message import File
from reach_cli.core.rate import Rate
from reach_cli.resilience.response import Response
from reach_cli.resilience.signatures import require_fresh, require_match

_MESSAGES = "/open-apis/im/v1/messages"
_POST_BYTES = 29_000
# Redeliveries go on for seven hours and may keep their timestamp. Deduplication lasts longer.
_OLDEST = 8 * 3600
_STYLES = {"bold": "bold", "italic": "italic", "strike": "lineThrough"}
_RECEIVERS = {"ou_": "open_id", "on_": "union_id", "oc_": "chat_id"}


class Feishu(TokenChannel[FeishuAccount]):
    settings_type = FeishuAccount
    has_distinctive_ids = True
    default_api_base = "https://open.feishu.cn"
    acknowledgement = Answer.json({})
    account_rate = Rate(50, 3)
    codes: ClassVar[Mapping[str, Meaning]] = {
        **dict.fromkeys(("99991663", "99991664", "99991671"), STALE_TOKEN),
        **dict.fromkeys(("99991400", "230020"), THROTTLED),
        **dict.fromkeys(("10003", "10014"), refused("check app_id and app_secret")),
        "230002": refused("add the bot to the chat"),
        "99991672": refused("grant the app im:message:send_as_bot, and publish a version"),
    }

    def verify(self, request: Request) -> Any:
        payload, key = json_object(request.body), self.settings.encrypt_key
        headers, now = request.headers, self.outbound.clock.now()
        if key and "x-lark-signature" not in headers:
            return self._unsigned_check(payload, key.get())
        if key:
            timestamp = headers.get("x-lark-request-timestamp", "")
            head = timestamp + headers.get("x-lark-request-nonce", "") + key.get()
            digest = hashlib.sha256(head.encode() + request.body).hexdigest()
            require_match(digest, headers["x-lark-signature"])
            require_fresh(timestamp, now, within=_OLDEST)
            payload = json_object(decrypt(key.get(), text_at(payload, "encrypt")))
        self._require_token(payload)
        if not key and "header" in payload:
            sent = text_at(payload, "header.create_time")
            require_fresh(sent, now, within=_OLDEST, per_second=1000)
        return payload

    def _unsigned_check(self, payload: Any, key: str) -> Any:
        """Only the URL check comes unsigned. All faults read alike, to give no padding oracle."""
        with suppress(ReachError):
            payload = json_object(decrypt(key, text_at(payload, "encrypt")))
            self._require_token(payload)
            if payload.get("type") == "url_verification":
                return payload
        raise Unauthorized("the signature is missing, and this is no URL check for these keys")

    def _require_token(self, payload: Any) -> None:
        offered = text_at(payload, "header.token", "token")
        require_match(self.settings.verification_token.get(), offered, what="verification token")

    def normalise(self, payload: Any) -> Event:
        if payload.get("type") == "url_verification":
            return Answer.json({"challenge": text_at(payload, "challenge")})
        is_message = text_at(payload, "header.event_type") == "im.message.receive_v1"
        if not is_message or text_at(payload, "event.sender.sender_type") != "user":
            return None
        message = at(payload, "event.message")
        id_, chat = text_at(message, "message_id"), text_at(message, "chat_id")
        pieces = list(_pieces(json_object(text_at(message, "content") or "{}")))
        address: Address = {"to": chat}
        if text_at(message, "chat_type") != "p2p":
            address |= texts_at(message, reply_to="message_id", thread="thread_id")
        return Incoming(
            id=id_,
            user=text_at(payload, "event.sender.sender_id.open_id"),
            conversation=chat,
            text=_with_names("".join(map(_text_of, pieces)), list_at(message, "mentions")),
            address=address,
            downloads=[
                File(text_at(piece, "file_name") or kind, url=_resource(id_, key, kind))
                for piece in pieces
                for kind in ("image", "file")
                if (key := text_at(piece, f"{kind}_key"))
            ],
        )

    def render(self, content: Content) -> list[Part]:
        parts = split(content.blocks(), _POST_BYTES, lambda blocks: json_bytes(_part(blocks)))
        return [_part(blocks) for blocks in parts]

    @property
    def idempotent(self) -> bool:
        return True

    def chat_rate(self, address: Address) -> Rate:
        return Rate(5, 1)

    async def send(self, address: Address, part: Part, key: str) -> None:
        message, to = {**part, "uuid": key}, address["to"]
        if parent := address.get("reply_to"):
            path = f"{_MESSAGES}/{quote(parent, safe='')}/reply"
            message["reply_in_thread"] = "thread" in address
        else:
            kind = "email" if "@" in to else _RECEIVERS.get(to[:3], "user_id")
            path, message["receive_id"] = f"{_MESSAGES}?receive_id_type={kind}", to
        (await self.authorised("POST", path, json=message)).json()

    def error_in(self, body: Any) -> tuple[str, str] | None:
        code = text_at(body, "code")
        return None if code in ("", "0") else (code, text_at(body, "msg"))

    def wait_asked(self, response: Response, body: Any) -> float | None:
        reset = response.headers.get("x-ogw-ratelimit-reset", "")
        return int(reset) if reset.isdecimal() else response.retry_after

    def carrying(self, token: str) -> dict[str, dict[str, str]]:
        return {"headers": {"Authorization": f"Bearer {token}"}}

    async def new_token(self) -> Token:
        grant = {"app_id": self.settings.app_id.get(), "app_secret": self.settings.app_secret.get()}
        path = "/open-apis/auth/v3/tenant_access_token/internal"
        body = await self.call("POST", path, json=grant)
        return self.token_in(body, "tenant_access_token", "expire")

    async def download(self, file: File) -> File:
        return await self.file_at(file, file.url or "")

    async def register(self, url: str) -> str:
        return (
            "In the app's Events & Callbacks (事件与回调), enter:\n"
            f"  Request URL: {url}\n"
            "  Event: im.message.receive_v1\n"
            "Then grant im:message:send_as_bot and im:resource, and publish a version."
        )


def decrypt(key: str, sealed: str) -> bytes:
    try:
        raw, unpadder = base64.b64decode(sealed), padding.PKCS7(128).unpadder()
        cipher = Cipher(algorithms.AES(hashlib.sha256(key.encode()).digest()), modes.CBC(raw[:16]))
        decryptor = cipher.decryptor()
        padded = decryptor.update(raw[16:]) + decryptor.finalize()
        return unpadder.update(padded) + unpadder.finalize()
    except ValueError:
        raise Unauthorized("the message cannot be decrypted with encrypt_key") from None


def _resource(message_id: str, key: str, kind: str) -> str:
    return f"{_MESSAGES}/{quote(message_id, safe='')}/resources/{quote(key, safe='')}?type={kind}"


def _pieces(content: dict[str, Any]) -> Iterator[Any]:
    """A message is one piece, or with rich text a title and lines of pieces."""
    yield content
    for line in list_at(content, "content"):
        yield {"text": "\n"}
        yield from line if isinstance(line, list) else ()


def _text_of(piece: Any) -> str:
    link = text_at(piece, "href")
    return text_at(piece, "text", "title", "user_id") + (link and f" ({link})")


def _with_names(text: str, mentions: list[Any]) -> str:
    """`@_user_1` becomes a name. A mention that opens the message only addresses the bot."""
    names = {text_at(mention, "key"): f"@{text_at(mention, 'name')}" for mention in mentions}
    text = re.sub(r"^\s*@_user_\d+", "", text)
    return re.sub(r"@_user_\d+", lambda key: names.get(key[0], key[0]), text)


def _part(blocks: Sequence[Block]) -> Part:
    """Rich text is a tree and not a markup, so no text can be mistaken for any."""
    lines: list[list[dict[str, Any]]] = []
    for block in blocks:
        if lines and not block.tight:
            lines.append([{"tag": "text", "text": ""}])
        lines.append(list(_elements(block)))
    return {"msg_type": "post", "content": orjson.dumps({"zh_cn": {"content": lines}}).decode()}


def _elements(block: Block) -> Iterator[dict[str, Any]]:
    if lead := "▎" * block.quoted + block.marker.replace("- ", "• "):
        yield {"tag": "text", "text": lead}
    if block.kind == "code":
        yield {"tag": "code_block", "text": block.text}
        return
    for span in block.spans:
        styles = span.styles | ({"bold"} if block.kind == "heading" else set())
        element: dict[str, Any] = {"tag": "a", "href": span.link} if span.link else {"tag": "text"}
        if named := [name for style, name in _STYLES.items() if style in styles]:
            element["style"] = named
        yield element | {"text": without_tags(span.text)}
