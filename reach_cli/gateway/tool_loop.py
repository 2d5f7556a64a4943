"""Answers for an `openai` agent: asks its model, runs the tools that it calls, and asks again."""

import asyncio
import time
from collections.abc import Awaitable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from reach_cli.config.agent import Agent
from reach_cli.config.registry import Registry
from reach_cli.config.transport import Transport
from reach_cli.core.chat_model import Completion
from reach_cli.core.errors import CallFailed, CallTimedOut
from reach_cli.core.reply import Reply, TextSink, Usage
from reach_cli.core.turn import Turn
from reach_cli.gateway.dispatch.attempts import Attempts
from reach_cli.gateway.model_queue import ModelQueue
from reach_cli.gateway.tool_calls import ToolCalls
from reach_cli.gateway.transcript import Transcript, tokens_of_call
from reach_cli.resilience.outbound import Outbound
from reach_cli.tools.toolbox import Toolbox
from reach_cli.transports import openai
from reach_cli.transports.target import Target
from reach_cli.workflows.actions.actions import Actions

T = TypeVar("T")

_NOTICEABLE_MS = 5
# A call that never left the queue says so, which tells the client that it may try again.
_QUEUE_FIRST = 0.05


class ToolLoop:
    def __init__(self, outbound: Outbound, toolbox: Toolbox, actions: Actions) -> None:
        self._http, self._toolbox, self._actions = outbound.http, toolbox, actions
        self._queue = ModelQueue(outbound)

    async def answer(
        self,
        turn: Turn,
        registry: Registry,
        agent: Agent,
        transport: Transport,
        model: Attempts,
        messages: list[dict[str, Any]],
        on_text: TextSink | None,
    ) -> Reply:
        calls = ToolCalls(self._toolbox, self._actions, registry, turn, agent)
        deadline = time.monotonic() + transport.time_budget
        if not calls.functions:
            completion = await self._ask(turn, model, messages, (), on_text, deadline)
            return Reply(completion.text, usage=completion.usage)
        transcript = Transcript(agent, messages, calls.functions)
        speech, usages = _Speech(on_text), []
        for step in range(1, transport.max_steps + 1):
            asking = self._ask(
                turn, model, transcript.fitted(), calls.functions, speech.next_part(), deadline
            )
            completion = await _in_budget(asking, agent, transport, deadline + _QUEUE_FIRST)
            usages.append(completion.usage or Usage())
            if not completion.tool_calls:
                return Reply(speech.text or completion.text, usage=_total(usages))
            if step < transport.max_steps:
                running = calls.run(completion.tool_calls)
                transcript.add(completion, await _in_budget(running, agent, transport, deadline))
        raise CallFailed(
            f'agent "{agent.name}" was still calling tools after {transport.max_steps} steps',
            help="see its calls with `reach trace`; if they are all needed, raise `max_steps`",
            place=transport.place("max_steps"),
        )

    async def _ask(
        self,
        turn: Turn,
        model: Attempts,
        messages: Sequence[Mapping[str, Any]],
        functions: Sequence[Mapping[str, Any]],
        on_text: TextSink | None,
        deadline: float,
    ) -> Completion:
        admitted, way = True, model.target.transport
        tokens = tokens_of_call(way, messages, functions) if way.token_quota else 0

        async def queue(target: Target) -> None:
            began = time.monotonic()
            wait = deadline - began
            await self._queue.admit(target, turn, tokens, under_way=model.answered, wait=wait)
            if (waited := (time.monotonic() - began) * 1000) > _NOTICEABLE_MS:
                turn.record("queued", agent=target.agent.name, duration_ms=round(waited, 2))

        async def attempt(target: Target, sink: TextSink | None) -> Completion:
            nonlocal admitted
            if not admitted:
                await queue(target)  # The provider counts a retry too.
            admitted = False
            return await openai.ask(self._http, target, turn, messages, functions, sink)

        await queue(model.target)
        completion = await model.run(attempt, on_text)
        if usage := completion.usage:
            self._queue.charge(model.target, usage.input_tokens + usage.output_tokens - tokens)
        return completion


@dataclass(slots=True)
class _Speech:
    """What has been streamed cannot be taken back, so the words before a call stay in the reply."""

    sink: TextSink | None
    text: str = ""
    gap: str = ""

    def next_part(self) -> TextSink | None:
        self.gap = "\n\n" if self.text else ""
        return self._say if self.sink else None

    def _say(self, piece: str) -> None:
        piece, self.gap = self.gap + piece, ""
        self.text += piece
        if self.sink:
            self.sink(piece)


async def _in_budget(work: Awaitable[T], agent: Agent, transport: Transport, deadline: float) -> T:
    try:
        return await asyncio.wait_for(work, deadline - time.monotonic())
    except TimeoutError:
        raise CallTimedOut(
            f'agent "{agent.name}" and its tools gave no answer in {transport.time_budget:g}s',
            help="see what was slow with `reach trace`, or raise `time_budget`",
            place=transport.place("time_budget"),
        ) from None


def _total(usages: Sequence[Usage]) -> Usage:
    return Usage(sum(u.input_tokens for u in usages), sum(u.output_tokens for u in usages))
