"""Any system of your own, by Standard Webhooks in both directions."""

from datetime import UTC, datetime
from typing import Any

import orjson
from pydantic import BaseModel, ConfigDict, ValidationError

from reach_cli.channels.api import ApiChannel
from reach_cli.channels.channel import Address, Content, Event, Incoming, Part, Request
from reach_cli.channels.markup.blocks import sendable
from reach_cli.channels.markup.dialects import Plain
from reach_cli.channels.payload import json_object
from reach_cli.config.accounts import WebhookAccount
from reach_cli.core.errors import BadRequest, CallFailed
from reach_cli.core.message import File
from reach_cli.resilience import standard_webhooks

_OWN_EVENT = "message.sent"


class _Data(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    user_id: str
    text: str
    session_id: str = ""
    files: list[File] = []
    metadata: dict[str, Any] = {}


class Webhook(ApiChannel[WebhookAccount]):
    settings_type = WebhookAccount
    has_distinctive_ids = True
    callers = "webhook_user"

    def verify(self, request: Request) -> Any:
        now = self.outbound.clock.now()
        id_ = standard_webhooks.verify(self.settings.secret, request.headers, request.body, now)
        return id_, json_object(request.body)

    def normalise(self, payload: Any) -> Event:
        id_, body = payload
        if body.get("type") == _OWN_EVENT:
            return None
        try:
            data = _Data.model_validate(body.get("data"))
        except ValidationError as error:
            fault = error.errors()[0]
            where = ".".join(map(str, ("data", *fault["loc"])))
            shape = '{"type": "message.received", "data": {"user_id": "u1", "text": "hello"}}'
            raise BadRequest(f"{where}: {fault['msg']}", help=f"send {shape}") from None
        session = data.session_id or data.user_id
        address = {"to": data.user_id, "session_id": session, "in_reply_to": id_}
        return Incoming(
            id_, data.user_id, session, data.text, address, data.files, metadata=data.metadata
        )

    def render(self, content: Content) -> list[Part]:
        plain = Plain().write(content.blocks())
        part = {
            "text": sendable(content.markdown),
            "plain_text": plain,
            "attachments": content.attachments,
        }
        return [part] if plain else []

    @property
    def idempotent(self) -> bool:
        return self.settings.idempotent

    def address(self, to: str) -> Address:
        return {"to": to}

    async def send(self, address: Address, part: Part, key: str) -> None:
        url, now = self.settings.url or self.settings.api_base, self.outbound.clock.now()
        if url is None:
            raise CallFailed(f'{self.peer} has no "url" to send to', maybe_sent=False)
        data = {"user_id" if name == "to" else name: value for name, value in address.items()}
        timestamp = datetime.fromtimestamp(int(now), UTC)
        body = orjson.dumps({"type": _OWN_EVENT, "timestamp": timestamp, "data": data | part})
        headers = standard_webhooks.sign(self.settings.secret, key, body, now)
        await self.fetch("POST", url.get(), headers=headers, data=body)

    async def check(self) -> str:
        standard_webhooks.sign(self.settings.secret, "check", b"", self.outbound.clock.now())
        return "its secret is well formed"

    async def register(self, url: str) -> str:
        return f"Have your system post Standard Webhooks, signed with secret, to:\n  {url}"
