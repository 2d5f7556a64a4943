"""Stand-ins that answer as a scenario says."""

import asyncio
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

from reach_cli.config.scenario import ScriptedReply
from reach_cli.core.clock import Clock
from reach_cli.core.errors import CallFailed
from reach_cli.core.reply import AgentRequest, Reply, TextSink
from reach_cli.resilience.faults import connection_cut, no_answer, unreachable
from reach_cli.resilience.response import BadStatus, Response
from reach_cli.transports.http import read_reply
from reach_cli.transports.stand_in import estimated_usage, stand_in
from reach_cli.transports.target import Target

Script = Mapping[str, Sequence[ScriptedReply]]


class ScriptedAgents:
    def __init__(self, clock: Clock, delay: float = 0) -> None:
        """`delay` is real time, so that calls overlap as they would in production."""
        self._clock = clock
        self._delay = delay
        self._scripts: dict[str | None, tuple[Script, Counter[str]]] = {None: ({}, Counter())}
        """By session, each with the calls made under it."""
        self.last_request: AgentRequest | None = None

    def follow(self, script: Script, session_id: str | None = None) -> None:
        """In one session, or else in all that have no script of their own."""
        self._scripts[session_id], self.last_request = (script, Counter()), None

    async def __call__(
        self, target: Target, request: AgentRequest, on_text: TextSink | None
    ) -> Reply:
        name, timeout = target.agent.name, target.transport.timeout_ms / 1000
        script, calls = self._scripts.get(request.session_id) or self._scripts[None]
        made = calls[name]
        calls[name] += 1
        self.last_request = request
        if self._delay:
            await asyncio.sleep(min(self._delay, timeout))
            if self._delay > timeout:
                raise no_answer(target.peer)
        replies = script.get(name)
        if not replies:
            return await stand_in(target, request, on_text)
        scripted = replies[min(made, len(replies) - 1)]
        if scripted.error == "timeout" or scripted.delay > timeout:
            await self._clock.sleep(timeout)
            raise no_answer(target.peer)
        await self._clock.sleep(scripted.delay)
        if scripted.error and scripted.error != "bad_reply":
            raise scripted_fault(scripted.error, target.peer)
        body = {} if scripted.error else await _body(scripted, target, request)
        reply = read_reply(body, target.peer)
        return replace(reply, usage=estimated_usage(request, reply.reply_text))


async def _body(
    scripted: ScriptedReply, target: Target, request: AgentRequest
) -> dict[str, object]:
    body = scripted.model_dump(mode="json", exclude={"delay", "error"})
    if scripted.reply_text is None and scripted.handoff is None:
        body["reply_text"] = (await stand_in(target, request, None)).reply_text
    return body


def scripted_fault(kind: str, peer: str) -> CallFailed:
    if kind == "timeout":
        return no_answer(peer)
    if kind == "down":
        return unreachable(peer, "connection refused")
    if kind == "cut":
        return connection_cut(peer)
    return BadStatus(Response(peer, int(kind), {}, b""))
