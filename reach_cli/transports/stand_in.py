"""Answers for any agent, and calls nothing."""

import re

from reach_cli.core.reply import AgentRequest, Reply, TextSink, Usage
from reach_cli.core.text import estimate_tokens, is_chinese
from reach_cli.transports.target import Target

_PIECE = re.compile(r".{1,8}", re.DOTALL)


async def stand_in(target: Target, request: AgentRequest, on_text: TextSink | None) -> Reply:
    who = " · ".join(filter(None, (target.agent.name, request.capability)))
    heard = "收到：" if is_chinese(request.message) else "You said: "
    text = f"[{who}] {heard}{request.message}"
    if on_text:
        for piece in _PIECE.findall(text):
            on_text(piece)
    return Reply(text, usage=estimated_usage(request, text))


def estimated_usage(request: AgentRequest, answer: str) -> Usage:
    sent = [request.message, request.summary, *(said["content"] for said in request.history)]
    return Usage(sum(map(estimate_tokens, sent)), estimate_tokens(answer))
