"""A Telegram bot, by webhook or by polling."""

import hmac
import re
from collections.abc import Mapping
from contextlib import suppress
from html import escape
from typing import Any, ClassVar

from reach_cli.channels.api import ApiChannel, Meaning, filled, refused
from reach_cli.channels.channel import Address, Batch, Content, Event, Incoming, Part, Request
from reach_cli.channels.markup.blocks import Style, picture_of
from reach_cli.channels.markup.dialects import INVISIBLE, Plain
from reach_cli.channels.markup.split import utf16_units, written
from reach_cli.channels.payload import at, json_object, list_at, text_at, texts_at
from reach_cli.config.accounts import TelegramAccount
from reach_cli.core.errors import CallFailed, ReachError, Unauthorized
from reach_cli.core.message import File
from reach_cli.core.rate import Rate
from reach_cli.resilience.response import Response
from reach_cli.resilience.signatures import require_match

_CHARACTERS = 4096
_LONG_POLL_SECONDS = 25
_MENTION = re.compile(r"(?<![A-Za-z0-9_/.])@(?=[A-Za-z0-9_]{2})")


class _Html(Plain):
    marks: ClassVar[Mapping[Style, tuple[str, str]]] = {
        "bold": ("<b>", "</b>"),
        "italic": ("<i>", "</i>"),
        "strike": ("<s>", "</s>"),
    }

    def escape(self, text: str) -> str:
        # Telegram finds mentions in any text, whatever the parse mode.
        return escape(_MENTION.sub(f"@{INVISIBLE}", text), quote=False)

    def link(self, label: str, url: str) -> str:
        return f'<a href="{escape(url)}">{self.escape(label)}</a>'

    def code(self, text: str) -> str:
        return f"<code>{escape(text, quote=False)}</code>"

    def code_block(self, text: str, language: str) -> str:
        return f"<pre>{escape(text, quote=False)}</pre>"

    def quote(self, text: str) -> str:
        return f"<blockquote>{text}</blockquote>"


class _Moved(CallFailed):
    """The group has become a supergroup, which has another id."""

    def __init__(self, message: str, to: str) -> None:
        super().__init__(f"{message} (its id is now {to})", maybe_sent=False)
        self.to = to


class Telegram(ApiChannel[TelegramAccount]):
    settings_type = TelegramAccount
    default_api_base = "https://api.telegram.org"
    account_rate = Rate(30, 1)
    codes: ClassVar[Mapping[str, Meaning]] = {
        **dict.fromkeys(("401", "404"), refused("check bot_token")),
        "403": refused("the user blocked the bot, or it is no longer in the group"),
        "409": refused("stop the other poller, or remove the webhook: reach channels register"),
    }

    @property
    def _secret_token(self) -> str:
        if self.settings.secret_token:
            return self.settings.secret_token.get()
        return hmac.digest(self.settings.bot_token.get().encode(), b"webhook", "sha256").hex()

    @property
    def takes_webhook(self) -> bool:
        return self.settings.mode == "webhook"

    def verify(self, request: Request) -> Any:
        if not self.takes_webhook:
            raise Unauthorized("this account polls, and takes no webhook")
        offered = request.headers.get("x-telegram-bot-api-secret-token")
        require_match(self._secret_token, offered, what="secret token")
        return json_object(request.body)

    def normalise(self, payload: Any) -> Event:
        message = at(payload, "message")
        if not text_at(message, "from.id") or at(message, "from.is_bot"):
            return None
        address: Address = {"to": text_at(message, "chat.id")}
        if at(message, "is_topic_message"):
            address["thread"] = at(message, "message_thread_id")
        if text_at(message, "chat.type") != "private":
            address["reply_to"] = at(message, "message_id")
        media = [("photo", size) for size in list_at(message, "photo")[-1:]]
        media += [(kind, at(message, kind)) for kind in ("document", "voice", "audio", "video")]
        return Incoming(
            id=text_at(payload, "update_id"),
            user=text_at(message, "from.id"),
            conversation=":".join(texts_at(address, chat="to", topic="thread").values()),
            text=re.sub(r"(?i)^@\w+bot\b", "", _text_of(message)),
            address=address,
            downloads=[
                File(text_at(item, "file_name") or kind, text_at(item, "mime_type") or None, id_)
                for kind, item in media
                if (id_ := text_at(item, "file_id"))
            ],
            metadata=texts_at(
                message, sender_name="from.first_name", language="from.language_code"
            ),
        )

    def render(self, content: Content) -> list[Part]:
        pictures = [card for card in content.attachments if picture_of(card)]
        texts = written(content.blocks(*pictures), _Html(), _CHARACTERS, utf16_units)
        return [
            # A preview would fetch whatever URL an agent was talked into writing.
            *({"text": text, "link_preview_options": {"is_disabled": True}} for text in texts),
            *({"photo": picture_of(it), "caption": _Html().escape(it.title)} for it in pictures),
        ]

    def chat_rate(self, address: Address) -> Rate:
        return Rate(20, 60) if address["to"].startswith(("-", "@")) else Rate(1, 1)

    async def send(self, address: Address, part: Part, key: str) -> None:
        try:
            await self._send(address, part)
        except _Moved as moved:
            # The old group's message ids mean other messages there.
            await self._send({"to": moved.to}, part)

    async def _send(self, address: Address, part: Part) -> None:
        to = address["to"]
        chat = int(to) if to.removeprefix("-").isdecimal() else to
        message = {"chat_id": chat, "parse_mode": "HTML", **part}
        if thread := address.get("thread"):
            message["message_thread_id"] = thread
        if parent := address.get("reply_to"):
            quoted = {"message_id": parent, "allow_sending_without_reply": True}
            message["reply_parameters"] = quoted
        await self._method("sendPhoto" if "photo" in part else "sendMessage", message)

    def error_in(self, body: Any) -> tuple[str, str] | None:
        if at(body, "ok") is not False:
            return None
        return text_at(body, "error_code"), text_at(body, "description")

    def failure_in(self, response: Response) -> CallFailed | None:
        failure = super().failure_in(response)
        if failure and response.status == 400:
            with suppress(CallFailed):
                if moved := text_at(response.json(), "parameters.migrate_to_chat_id"):
                    return _Moved(failure.message, moved)
        return failure

    def wait_asked(self, response: Response, body: Any) -> float | None:
        seconds = text_at(body, "parameters.retry_after")
        return int(seconds) if seconds.isdecimal() else response.retry_after

    async def _method(self, name: str, arguments: dict[str, Any], wait: float = 0) -> Any:
        path, timeout = f"/bot{self.settings.bot_token.get()}/{name}", self.settings.timeout + wait
        return await self.call("POST", path, json=arguments, timeout=timeout)

    @property
    def poll_interval(self) -> float | None:
        return 0.5 if self.settings.mode == "polling" else None

    @property
    def source(self) -> str:
        return self.settings.bot_token.get().partition(":")[0]

    async def poll(self, cursor: str) -> Batch:
        asked = {"timeout": _LONG_POLL_SECONDS, "allowed_updates": ["message"]}
        offset = {"offset": int(cursor)} if cursor else {}
        body = await self._method("getUpdates", asked | offset, _LONG_POLL_SECONDS)
        updates = list_at(body, "result")
        # Once confirmed, the offset is dropped: after an idle week the ids start anywhere.
        return Batch(updates, str(updates[-1]["update_id"] + 1) if updates else "")

    async def download(self, file: File) -> File:
        path = text_at(await self._method("getFile", {"file_id": file.url}), "result.file_path")
        token = self.settings.bot_token.get()
        return filled(file, await self.fetch("GET", f"/file/bot{token}/{path}"))

    async def check(self) -> str:
        name = text_at(await self._method("getMe", {}), "result.username")
        hook = at(await self._method("getWebhookInfo", {}), "result")
        if bool(text_at(hook, "url")) != self.takes_webhook:
            raise ReachError(
                f"@{name} has {'a' if text_at(hook, 'url') else 'no'} webhook,"
                f" but its mode is {self.settings.mode}",
                help=f"reach channels register {self.name}",
            )
        return f"signed in as @{name}"

    async def register(self, url: str) -> str:
        if self.settings.mode == "polling":
            await self._method("deleteWebhook", {})
            return "The account polls, so its webhook was removed."
        hook = {"url": url, "secret_token": self._secret_token, "allowed_updates": ["message"]}
        await self._method("setWebhook", hook)
        return f"The webhook is now {url}"


def _text_of(message: Any) -> str:
    if place := at(message, "location"):
        return f"{at(place, 'latitude')}, {at(place, 'longitude')}"
    return text_at(message, "text", "caption", "contact.phone_number", "sticker.emoji")
