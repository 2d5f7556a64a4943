"""One message on its way in, whatever it came through."""

import hashlib
from dataclasses import dataclass, field
from typing import Any

import orjson

from reach_cli.core.decision import DEFAULT_CALLER, Conversation, RoutingContext

API_CHANNEL = "api"


def scope_key(*fields: str) -> str:
    """One key for several fields, such that no two different lists share it."""
    return hashlib.blake2b(orjson.dumps(fields), digest_size=16).hexdigest()


@dataclass(frozen=True, slots=True)
class File:
    """An image or file that came with a message: a `url` to fetch, or base64 `data`."""

    name: str | None = None
    media_type: str | None = None
    url: str | None = None
    data: str | None = None


@dataclass
class Message:
    """An absent tenant, user or session is the empty string."""

    text: str
    session_id: str = ""
    user_id: str = ""
    tenant: str = ""
    caller: str = DEFAULT_CALLER
    channel: str = API_CHANNEL
    agent: str | None = None
    capability: str | None = None
    files: tuple[File, ...] = ()
    metadata: dict[str, Any] = field(default_factory=dict)
    history: tuple[tuple[str, str], ...] = ()
    """Earlier (role, content) pairs, from a client that keeps the conversation itself."""
    read_only: bool = False
    """The caller may not cause a write."""
    callback_url: str | None = None
    reply_to: dict[str, Any] | None = None
    """Where a channel sends the answer. It may hold secrets, so no agent or trace shows it."""

    @property
    def session_key(self) -> str:
        return scope_key(self.tenant, self.caller, self.channel, self.user_id, self.session_id)

    @property
    def user_key(self) -> str:
        return scope_key(self.tenant, self.caller, self.channel, self.user_id)

    def routing_context(self, conversation: Conversation) -> RoutingContext:
        return RoutingContext(
            self.caller,
            self.channel,
            self.tenant or None,
            self.metadata,
            self.capability,
            self.agent,
            conversation,
        )
