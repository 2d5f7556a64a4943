"""A Chatwoot agent bot, which answers tickets, opens them, and hands them to people."""

import hmac
import re
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

from reach_cli.channels.api import ApiChannel, Meaning, refused
from reach_cli.channels.channel import (
    Address,
    Content,
    Event,
    HandedBack,
    Incoming,
    OnTicket,
    Part,
    Request,
)
from reach_cli.channels.markup.blocks import Block
from reach_cli.channels.markup.dialects import INVISIBLE, Markdown
from reach_cli.channels.markup.split import written
from reach_cli.channels.payload import json_object, list_at, text_at, texts_at
from reach_cli.config.accounts import ChatwootAccount
from reach_cli.core.errors import CallFailed, Invalid
from reach_cli.core.message import File
from reach_cli.core.rate import Rate
from reach_cli.resilience.signatures import require_fresh, require_match

_CHARACTERS = 150_000
_STATUS_EVENTS = ("conversation_resolved", "conversation_status_changed")
# A visitor can set custom attributes, but not these.
_CASE = "additional_attributes.reach_case"
# Chatwoot runs outgoing text as a Liquid template, and finds mentions anywhere in it.
_ACTIVE = re.compile(r"(?<=\{)(?=[{%])|(?<=mention:)(?=//)")


class _Markdown(Markdown):
    def write(self, blocks: Sequence[Block]) -> str:
        return _ACTIVE.sub(INVISIBLE, super().write(blocks))


class Chatwoot(ApiChannel[ChatwootAccount]):
    settings_type = ChatwootAccount
    default_api_base = "https://app.chatwoot.com"
    callers = "ticket_user"
    account_rate = Rate(3000, 60)
    codes: ClassVar[Mapping[str, Meaning]] = {
        "401": refused("check access_token, and connect the bot to the inbox"),
        "404": refused("check account_id; the conversation may have been deleted"),
    }

    def verify(self, request: Request) -> Any:
        timestamp = request.headers.get("x-chatwoot-timestamp", "")
        signed = f"{timestamp}.".encode() + request.body
        digest = hmac.digest(self.settings.secret.get().encode(), signed, "sha256")
        require_match(f"sha256={digest.hex()}", request.headers.get("x-chatwoot-signature"))
        require_fresh(timestamp, self.outbound.clock.now())
        return json_object(request.body)

    def normalise(self, payload: Any) -> Event:
        event = text_at(payload, "event")
        if case_id := text_at(payload, f"conversation.{_CASE}", _CASE):
            return _on_ticket(case_id, payload)
        if event in _STATUS_EVENTS and text_at(payload, "status") in ("pending", "resolved"):
            return HandedBack(text_at(payload, "id"))
        # In any other status than `pending`, a person has the conversation.
        kind = (event, text_at(payload, "message_type"), text_at(payload, "conversation.status"))
        if kind != ("message_created", "incoming", "pending") or payload.get("private"):
            return None
        return _message(payload)

    def render(self, content: Content) -> list[Part]:
        return [{"content": text} for text in written(content.blocks(), _Markdown(), _CHARACTERS)]

    def handover(self, *, to_person: bool) -> list[Part]:
        return [{"status": "open" if to_person else "pending"}]

    def address(self, to: str) -> Address:
        """With no conversation named, a message opens a ticket."""
        if not to and not (self.settings.inbox_id and self.settings.contact_id):
            raise Invalid(f'to open tickets, {self.peer} needs "inbox_id" and "contact_id"')
        if to and not to.isdecimal():
            raise Invalid(f'on {self.peer}, "to" is the number of a conversation')
        return {"to": to}

    async def send(self, address: Address, part: Part, key: str) -> None:
        if not address["to"]:
            await self._open_ticket(address, part)
        elif "status" in part:
            await self._post(f"/{address['to']}/toggle_status", part)
        else:
            message = {**part, "message_type": "outgoing", "private": "case_id" in address}
            await self._post(f"/{address['to']}/messages", message)

    async def _open_ticket(self, address: Address, part: Part) -> None:
        ticket = {
            "inbox_id": self.settings.inbox_id,
            "contact_id": self.settings.contact_id,
            "status": "open",
            "additional_attributes": texts_at(address, reach_case="case_id"),
            "message": {**part, "private": True},
        }
        made = await self._post("", ticket)
        # In an inbox with a bot it starts as pending, whatever was asked, and nobody would see it.
        if text_at(made, "status") == "pending":
            number = text_at(made, "id")
            try:
                await self._post(f"/{number}/toggle_status", {"status": "open"})
            except CallFailed as error:
                left = f"ticket {number} was made, but is still pending: {error.message}"
                raise CallFailed(left, maybe_sent=True, help="open it in Chatwoot") from None

    async def _post(self, path: str, body: dict[str, Any]) -> Any:
        path = f"/api/v1/accounts/{self.settings.account_id}/conversations{path}"
        # With hyphens, because nginx drops headers that have underscores.
        headers = {"Api-Access-Token": self.settings.access_token.get()}
        return await self.call("POST", path, headers=headers, json=body)

    async def register(self, url: str) -> str:
        return (
            "In Settings > Bots, add a bot:\n"
            f"  Webhook URL: {url}\n"
            "Its access token and secret are access_token and secret.\n"
            "Then choose the bot in each inbox's Bot Configuration."
        )


def _message(payload: Any) -> Incoming:
    conversation = text_at(payload, "conversation.id")
    return Incoming(
        id=text_at(payload, "id"),
        user=text_at(payload, "sender.id"),
        conversation=conversation,
        text=text_at(payload, "content"),
        address={"to": conversation},
        files=[
            File(**texts_at(file, name="file_type", url="data_url"))
            for file in list_at(payload, "attachments")
        ],
        metadata=texts_at(payload, sender_name="sender.name", inbox_id="inbox.id"),
    )


def _on_ticket(case_id: str, payload: Any) -> OnTicket:
    kind = tuple(text_at(payload, key) for key in ("event", "message_type", "sender.type"))
    is_reply = kind == ("message_created", "outgoing", "user") and not payload.get("private")
    return OnTicket(
        case_id,
        text_at(payload, "conversation.id", "id"),
        is_resolved=kind[0] in _STATUS_EVENTS and text_at(payload, "status") == "resolved",
        reply=_message(payload) if is_reply else None,
    )
