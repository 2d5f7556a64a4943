"""A Slack app on the Events API."""

import hmac
import re
from collections.abc import Mapping
from html import escape
from typing import Any, ClassVar

from reach_cli.channels.api import BUSY, IN_DOUBT, THROTTLED, ApiChannel, Meaning, filled, refused
from reach_cli.channels.channel import Address, Answer, Content, Event, Incoming, Part, Request
from reach_cli.channels.markup.blocks import Style, picture_of
from reach_cli.channels.markup.dialects import INVISIBLE, Plain
from reach_cli.channels.markup.split import written
from reach_cli.channels.payload import json_object, list_at, text_at, texts_at
from reach_cli.config.accounts import SlackAccount
from reach_cli.core.message import File
from reach_cli.core.rate import Rate
from reach_cli.resilience.signatures import require_fresh, require_match

# Slack cuts text at 40,000 characters, but splits it by itself, mid-markup, from 4,000.
_CHARACTERS = 4000
_FROM_A_PERSON = ("", "file_share", "thread_broadcast")
_REFERENCE = re.compile(r"<([^<>|]*)(?:\|([^<>]*))?>")


class _Text(Plain):
    def escape(self, text: str) -> str:
        return escape(text, quote=False)


class _Mrkdwn(_Text):
    marks: ClassVar[Mapping[Style, tuple[str, str]]] = {
        "bold": ("*", "*"),
        "italic": ("_", "_"),
        "strike": ("~", "~"),
    }
    unescapable = re.compile(r"`|(?<![A-Za-z0-9])([*_~])\S.*\1")

    def link(self, label: str, url: str) -> str:
        return f"<{self.escape(url)}|{self.escape(label)}>"

    def code(self, text: str) -> str:
        return f"`{self.escape(text)}`"

    def code_block(self, text: str, language: str) -> str:
        return f"```\n{self.escape(text)}\n```"

    def mark(self, style: Style, text: str, *, in_word: bool) -> str:
        # Slack sees marks only at the edge of a word, and Chinese has none.
        edge = INVISIBLE if in_word else ""
        return edge + super().mark(style, text, in_word=in_word) + edge


class Slack(ApiChannel[SlackAccount]):
    settings_type = SlackAccount
    has_distinctive_ids = True
    default_api_base = "https://slack.com"
    account_rate = Rate(600, 60)
    codes: ClassVar[Mapping[str, Meaning]] = {
        **dict.fromkeys(("ratelimited", "rate_limited"), THROTTLED),
        **dict.fromkeys(("internal_error", "fatal_error"), IN_DOUBT),
        **dict.fromkeys(("service_unavailable", "request_timeout"), BUSY),
        **dict.fromkeys(
            ("invalid_auth", "not_authed", "token_revoked", "token_expired", "account_inactive"),
            refused("check bot_token; after reinstalling the app, copy it again"),
        ),
        **dict.fromkeys(("channel_not_found", "not_in_channel"), refused("/invite the bot there")),
        "missing_scope": refused("grant the app chat:write and files:read, and reinstall it"),
    }

    def verify(self, request: Request) -> Any:
        timestamp = request.headers.get("x-slack-request-timestamp", "")
        signed = f"v0:{timestamp}:".encode() + request.body
        digest = hmac.digest(self.settings.signing_secret.get().encode(), signed, "sha256")
        require_match(f"v0={digest.hex()}", request.headers.get("x-slack-signature"))
        require_fresh(timestamp, self.outbound.clock.now())
        # Slash commands and buttons come as forms, and are no messages.
        return json_object(request.body) if request.body.lstrip().startswith(b"{") else {}

    def normalise(self, payload: Any) -> Event:
        if payload.get("type") == "url_verification":
            return Answer.json({"challenge": text_at(payload, "challenge")})
        event = payload.get("event")
        user, chat, ts = (text_at(event, key) for key in ("user", "channel", "ts"))
        bots = [text_at(grant, "user_id") for grant in list_at(payload, "authorizations")]
        if (
            text_at(event, "type") not in ("message", "app_mention")
            or text_at(event, "subtype") not in _FROM_A_PERSON
            or text_at(event, "bot_id")
            or user in bots
        ):
            return None
        is_direct = text_at(event, "channel_type") == "im" or chat.startswith("D")
        thread = text_at(event, "thread_ts") or ("" if is_direct else ts)
        return Incoming(
            # One mention arrives as both `message` and `app_mention`, under two event ids.
            id=f"{chat}:{ts}" if ts else text_at(payload, "event_id"),
            user=user,
            conversation=chat,
            text=_as_typed(text_at(event, "text"), bots),
            address={"to": chat, "thread_ts": thread} if thread else {"to": chat},
            downloads=[
                File(**texts_at(file, name="name", media_type="mimetype", url="url_private"))
                for file in list_at(event, "files")
            ],
        )

    def render(self, content: Content) -> list[Part]:
        pictures = [card for card in content.attachments if picture_of(card)]
        blocks = content.blocks(*pictures)
        marked = _Mrkdwn().suits(blocks)
        texts = written(blocks, _Mrkdwn() if marked else _Text(), _CHARACTERS)
        parts: list[Part] = [{"text": text, "mrkdwn": marked} for text in texts]
        for card in pictures:
            title = card.title or "image"
            image = {"type": "image", "image_url": picture_of(card), "alt_text": title}
            parts.append({"text": _Text().escape(title), "mrkdwn": False, "blocks": [image]})
        return parts

    def chat_rate(self, address: Address) -> Rate:
        return Rate(1, 1)

    async def send(self, address: Address, part: Part, key: str) -> None:
        # Unfurling would fetch whatever URL an agent was talked into writing.
        message = {"channel": address["to"], **part, "unfurl_links": False, "unfurl_media": False}
        await self._method("chat.postMessage", message | texts_at(address, thread_ts="thread_ts"))

    def error_in(self, body: Any) -> tuple[str, str] | None:
        failed = isinstance(body, dict) and body.get("ok") is False
        return (text_at(body, "error"), "") if failed else None

    @property
    def _headers(self) -> dict[str, str]:
        return {"Authorization": f"Bearer {self.settings.bot_token.get()}"}

    async def _method(self, name: str, arguments: dict[str, Any]) -> Any:
        # Slack's own SDKs count /api as part of the base URL.
        url = f"{self.api_base.removesuffix('/api')}/api/{name}"
        return await self.call("POST", url, headers=self._headers, json=arguments)

    async def download(self, file: File) -> File:
        if not file.url or not self.is_own(file.url, "files.slack.com"):
            return file
        return filled(file, await self.fetch("GET", file.url, headers=self._headers))

    async def check(self) -> str:
        who = await self._method("auth.test", {})
        return f"signed in as {text_at(who, 'user')} in {text_at(who, 'team')}"

    async def register(self, url: str) -> str:
        return (
            "In the app's Event Subscriptions, enter:\n"
            f"  Request URL: {url}\n"
            "  Bot events: app_mention, message.im\n"
            "Then grant the scopes chat:write and files:read, and reinstall the app."
        )


def _as_typed(text: str, bots: list[str]) -> str:
    def shown(reference: re.Match[str]) -> str:
        target, label = reference[1], reference[2]
        if target.startswith(("@", "#", "!")):
            sigil = target[0].replace("!", "@")
            return "" if target[1:] in bots else sigil + (label or target[1:]).lstrip("@")
        if label and not target.endswith(label):
            return f"{label} ({target})"
        return label or target

    text = _REFERENCE.sub(shown, text)
    return text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")
