"""Replies to opening messages, for agents that opt in."""

from dataclasses import replace
from typing import NamedTuple

import orjson
from cachetools import TLRUCache

from reach_cli.config.agent import Agent
from reach_cli.config.registry import Registry
from reach_cli.core.bounds import MIB
from reach_cli.core.clock import Clock
from reach_cli.core.message import scope_key
from reach_cli.core.reply import AgentRequest, Reply
from reach_cli.core.turn import Turn

MOST_BYTES = 32 * MIB
_ENTRY_BYTES = 1024


class _Entry(NamedTuple):
    reply: Reply
    ttl: float
    size: int


def cache_key(registry: Registry, turn: Turn, agent: Agent, request: AgentRequest) -> str | None:
    """Everything that the reply may depend on, or None where it must not be reused."""
    if agent.cache is None or request.hop_count or request.files or turn.seq > 1:
        return None
    if request.history or request.summary or request.facts or request.state:
        return None
    # Tools look things up for one user, whatever the scope says.
    shared = agent.cache.scope == "shared" and not agent.tools
    if not shared and not request.user_id:
        return None
    return scope_key(
        registry.version,
        agent.name,
        request.capability or "",
        request.tenant or "",
        request.caller,
        turn.message.channel,
        "" if shared else request.user_id or "",
        orjson.dumps((request.metadata, request.profile), option=orjson.OPT_SORT_KEYS).decode(),
        request.message.strip(),
    )


class ReplyCache:
    def __init__(self, clock: Clock) -> None:
        self._entries: TLRUCache[str, _Entry] = TLRUCache(
            MOST_BYTES,
            ttu=lambda _key, entry, now: now + entry.ttl,
            timer=clock.now,
            getsizeof=lambda entry: entry.size,
        )

    def get(self, key: str) -> Reply | None:
        entry = self._entries.get(key)
        return entry.reply if entry else None

    def offer(self, key: str, reply: Reply, ttl: float) -> None:
        """Keep the reply if it is only words: one that does or remembers anything is not."""
        words = Reply(reply.reply_text, reply.attachments, reply.need_followup)
        if replace(reply, usage=None) == words:
            size = len(orjson.dumps(words)) + _ENTRY_BYTES
            self._entries[key] = _Entry(words, ttl, size)
