"""Keeps what an agent is sent within its context budget."""

from typing import Any

import orjson

from reach_cli.config.agent import Agent
from reach_cli.core.errors import TooLarge
from reach_cli.core.reply import AgentRequest
from reach_cli.core.text import estimate_tokens
from reach_cli.gateway.memory import extract

USABLE_SHARE = 0.85


def _size(request: AgentRequest) -> int:
    context = (request.summary, request.facts, request.unfilled_slots, request.profile)
    return estimate_tokens(orjson.dumps((request.message, request.history, *context)).decode())


def fit_to_budget(request: AgentRequest, agent: Agent) -> None:
    """Shrinks the request in place, least useful part first. The message is never cut."""
    budget = int(agent.context_tokens * USABLE_SHARE)
    budget -= max((estimate_tokens(way.system_prompt) for way in agent.channels), default=0)
    if _size(request) <= budget:
        return
    request.facts, request.profile = dict(request.facts), dict(request.profile)
    while _size(request) > budget:
        if request.history and len(request.summary) < budget // 4:
            _summarise_oldest(request)
        elif request.history:
            del request.history[0]
        elif request.summary:
            request.summary = request.summary[: len(request.summary) * 3 // 4]
        elif entries := request.profile or request.facts:
            _drop_largest(entries, _size(request) - budget)
        elif request.unfilled_slots:
            request.unfilled_slots = []
        else:
            raise TooLarge(
                f"the message is about {estimate_tokens(request.message):,} tokens, and agent"
                f' "{agent.name}" has room for {max(budget, 0):,}',
                help="send a shorter message, or raise the agent's `context_tokens`",
                place=agent.place("context_tokens"),
            )


def _drop_largest(entries: dict[str, Any], tokens: int) -> None:
    """Removes entries until about this many tokens are gone."""
    sizes = {entry[0]: estimate_tokens(orjson.dumps(entry).decode()) for entry in entries.items()}
    for name in sorted(sizes, key=sizes.__getitem__, reverse=True):
        del entries[name]
        if (tokens := tokens - sizes[name]) <= 0:
            return


def _summarise_oldest(request: AgentRequest) -> None:
    oldest = request.history.pop(0)
    pair = (oldest["content"], "") if oldest["role"] == "user" else ("", oldest["content"])
    request.summary = f"{request.summary}\n{extract(*pair)}".lstrip()
