"""Gets one request answered, by the agent chosen for it or by whoever covers."""

from collections.abc import Awaitable, Callable
from contextlib import nullcontext
from functools import partial
from typing import Any

from reach_cli.config.agent import Agent
from reach_cli.config.registry import Registry
from reach_cli.config.transport import Transport
from reach_cli.core.errors import CallFailed, NotFound, RateLimited, TooLarge, did_you_mean
from reach_cli.core.limits import Busy
from reach_cli.core.rate import Rate
from reach_cli.core.reply import AgentRequest, Reply, TextSink, Usage
from reach_cli.core.tasks import in_step
from reach_cli.core.turn import Turn
from reach_cli.gateway.dispatch.attempts import Attempts
from reach_cli.gateway.dispatch.endpoints import Endpoints
from reach_cli.gateway.dispatch.lineup import lineup
from reach_cli.gateway.dispatch.reply_cache import ReplyCache, cache_key
from reach_cli.resilience.health import Down
from reach_cli.resilience.outbound import Outbound
from reach_cli.resilience.response import BadStatus
from reach_cli.resilience.retry import may_repeat
from reach_cli.transports.live import call_live
from reach_cli.transports.openai import prompt
from reach_cli.transports.target import CallAgent, Target

AskModel = Callable[
    [Turn, Registry, Agent, Transport, Attempts, list[dict[str, Any]], TextSink | None],
    Awaitable[Reply],
]
"""Answers for an `openai` agent, given its model and the opening messages."""

Brief = Callable[[Agent], Awaitable[tuple[AgentRequest, TextSink | None]]]
"""What one agent is sent, and what hears its stream. Each has its own budget, state and token."""

_NO_USAGE = Usage()
_NO_SLOT = nullcontext()


class Dispatcher:
    def __init__(
        self, outbound: Outbound, call_agent: CallAgent | None, ask_model: AskModel
    ) -> None:
        """`call_agent` stands in for every agent; then nothing real is called."""
        self._outbound = outbound
        self._live = call_agent is None
        self._call_agent = call_agent or partial(call_live, outbound.http)
        self._ask_model = ask_model
        self._endpoints = Endpoints(outbound)
        self._cache = ReplyCache(outbound.clock)

    async def answer(
        self,
        registry: Registry,
        turn: Turn,
        agent_name: str,
        asked: AgentRequest,
        brief: Brief,
    ) -> tuple[Agent, Reply]:
        """Gives the agent that answered."""
        agent = registry.agents.get(agent_name)
        if agent is None:
            cure = did_you_mean(agent_name, registry.agents)
            raise NotFound(f'there is no agent "{agent_name}"', help=cure)
        routed_here = turn.decision is not None and turn.decision.matched_agent == agent_name
        decision = turn.decision if routed_here else None
        failure: CallFailed | None = None
        too_large: TooLarge | None = None
        for member in lineup(registry, agent, asked, decision, self._load):
            try:
                request, on_text = await brief(member)
            except TooLarge as error:
                too_large = too_large or error
                continue
            await in_step()
            key = cache_key(registry, turn, member, request)
            if key and (reply := self._cache.get(key)):
                _record_reply(turn, member, reply, None)
                return member, reply
            for position, group in enumerate(self._endpoints.of(registry, member)):
                attempts = Attempts(self._outbound, turn, group)
                try:
                    if position == 0:
                        await self._count(member, request.caller)
                    reply = await self._ask(registry, turn, attempts, request, on_text)
                except CallFailed as error:
                    if not (error.maybe_sent or isinstance(error, Down | BadStatus)):
                        self._endpoints.was_unreachable(attempts.target)
                    covered = may_repeat(error, idempotent=group[0].transport.idempotent)
                    error.maybe_sent |= failure is not None and failure.maybe_sent
                    if not covered or attempts.answered:
                        raise
                    # A call that failed says more than a backup that was not even tried.
                    failure = failure if failure and isinstance(error, Down) else error
                    continue
                except (Busy, RateLimited):
                    if failure is None:
                        raise
                    break
                if key and member.cache and not turn.action_ids:
                    self._cache.offer(key, reply, member.cache.ttl)
                _record_reply(turn, member, reply, attempts.target)
                return member, reply
        unanswered = failure or too_large
        assert unanswered is not None
        raise unanswered

    def heartbeat(self, agent: Agent) -> None:
        """The agent says that it is alive, which brings back its endpoints."""
        self._endpoints.heartbeat(agent)

    async def probe(self, registry: Registry) -> None:
        """Try the endpoints that are out. With none out it does nothing, so call it often."""
        if self._live:
            await self._endpoints.probe_those_out(registry)

    def health(self, registry: Registry) -> list[dict[str, Any]]:
        """Each endpoint's labels, its weight, and whether it is up."""
        is_up = self._outbound.health.is_up
        return [
            {**target.labels, "weight": target.endpoint.weight, "up": is_up(target.key)}
            for target in self._endpoints.all(registry)
        ]

    def _load(self, registry: Registry, agent: Agent) -> float:
        most, [[target, *_], *_] = agent.max_concurrency, self._endpoints.of(registry, agent)
        return self._outbound.limiter.in_use(target.peer) / most if most else 0

    async def _count(self, agent: Agent, caller: str) -> None:
        policy, name = agent.access_policy, agent.name
        if policy.caller_rate_limit:
            whom = f'caller "{caller}" of agent "{name}"'
            await self._hit(whom, policy.caller_rate_limit)
        if policy.rate_limit:
            await self._hit(f'agent "{name}"', policy.rate_limit)

    async def _hit(self, whom: str, rate: Rate) -> None:
        if wait := await self._outbound.limiter.hit(whom, rate):
            raise RateLimited(
                f"{whom} is over its rate limit of {rate}",
                help="try again later, or raise the limit in the agent's `access_policy`",
                retry_after=wait,
            )

    async def _ask(
        self,
        registry: Registry,
        turn: Turn,
        attempts: Attempts,
        request: AgentRequest,
        on_text: TextSink | None,
    ) -> Reply:
        target = attempts.target
        agent, transport, most = target.agent, target.transport, target.agent.max_concurrency
        limiter = self._outbound.limiter
        async with limiter.slot(target.peer, most, agent.queue_timeout) if most else _NO_SLOT:
            if transport.type != "openai" or not self._live:
                return await attempts.run(
                    lambda target, sink: self._call_agent(target, request, sink), on_text
                )
            messages = prompt(transport.system_prompt, request)
            return await self._ask_model(
                turn, registry, agent, transport, attempts, messages, on_text
            )


def _record_reply(turn: Turn, agent: Agent, reply: Reply, target: Target | None) -> None:
    usage, labels = reply.usage or _NO_USAGE, target.labels if target else {}
    turn.record(
        "agent_reply",
        agent=agent.name,
        version=labels.get("version"),
        model=labels.get("model"),
        text=reply.reply_text,
        input_tokens=usage.input_tokens,
        output_tokens=usage.output_tokens,
        cached=target is None,
    )
