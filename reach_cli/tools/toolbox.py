"""Runs tools, each within its rate limit, quota, timeout and breaker."""

from typing import Any

from reach_cli.config.registry import Registry
from reach_cli.config.tool import Tool
from reach_cli.core.errors import CallFailed, Forbidden
from reach_cli.core.message import Message
from reach_cli.resilience.health import note_failure
from reach_cli.resilience.outbound import Outbound
from reach_cli.resilience.response import BadStatus
from reach_cli.resilience.retry import retrying
from reach_cli.tools.access import permitted
from reach_cli.tools.arguments import final_arguments
from reach_cli.tools.call import Answer, Call, Connector, Send
from reach_cli.tools.oauth import TokenRefused
from reach_cli.tools.paging import gather_pages
from reach_cli.tools.quota import Quotas
from reach_cli.tools.results import require_done, trimmed


class HeldBack(CallFailed):
    """reach itself kept the call from going out, so it was no attempt."""

    status, code = 503, "held_back"

    def __init__(self, tool: Tool, reason: str, wait: float) -> None:
        super().__init__(f'tool "{tool.name}" {reason}', maybe_sent=False, retry_after=wait)


class Toolbox:
    def __init__(self, outbound: Outbound, connector: Connector) -> None:
        self.pretends = connector.pretends
        self._outbound = outbound
        self._connector = connector
        self._quotas = Quotas()

    async def read(
        self, registry: Registry, name: str, given: Any, message: Message, agent: str | None
    ) -> Any:
        """The trimmed result of a read-only tool. Raises ReachError."""
        tool = permitted(registry, name, message, agent)
        if tool.writes:
            raise Forbidden(f'tool "{name}" writes, so it runs only as an action')
        arguments = final_arguments(tool, given, message)

        async def fetch(paging: dict[str, Any]) -> Any:
            return (await self.ask(Call(tool, tool, arguments | paging))).value

        if tool.paging:
            return await gather_pages(tool, tool.paging, fetch)
        return trimmed(tool, await fetch({}))

    async def ask(self, call: Call) -> Answer:
        """The whole answer to a call that changes nothing, and so may be repeated."""

        async def attempt(_: int) -> Answer:
            return await (await self.prepare(call))()

        return await retrying(
            attempt,
            clock=self._outbound.clock,
            retries=call.tool.retries,
            idempotent=True,
            first_wait=call.tool.first_wait(writing=False),
        )

    async def prepare(self, call: Call) -> Send:
        """Wait until the call may go, and give the step that sends it, once."""
        tool, health, clock = call.tool, self._outbound.health, self._outbound.clock
        key = f"tool:{tool.name}"
        # A lookup is most needed just when the write is failing.
        breaker = key if call.operation is tool else call.peer
        if wait := health.admit(breaker):
            raise HeldBack(tool, "keeps failing, and is left alone for a moment", wait)
        await self._wait_for_room(call, key)
        try:
            send = await self._connector.prepare(call)
        except CallFailed as error:
            note_failure(health, breaker, error)
            raise

        async def send_and_learn() -> Answer:
            try:
                answer = await send()
            except CallFailed as error:
                self._learn_from(error, key, breaker)
                raise
            health.succeeded(breaker)
            self._quotas.learn(key, answer.headers, clock.now())
            if not answer.made_up:
                require_done(call, answer)
            return answer

        return send_and_learn

    async def tidy(self, registry: Registry) -> None:
        """Stop the servers that a reload has replaced, once their calls have ended."""
        self._connector.keep_only(registry.declared_tools)

    async def close(self) -> None:
        await self._connector.close()

    async def _wait_for_room(self, call: Call, key: str) -> None:
        """A call waits for room as long as it would for an answer."""
        tool, clock, endpoint = call.tool, self._outbound.clock, call.operation.endpoint
        deadline = clock.now() + (endpoint.timeout_ms / 1000 if endpoint else 0)

        async def pause(wait: float, reason: str) -> None:
            if clock.now() + wait > deadline:
                raise HeldBack(tool, reason, wait)
            await clock.sleep(wait)

        while wait := self._quotas.admit(key, clock.now()):
            await pause(wait, "has used up its provider's quota")
        while tool.rate_limit and (wait := await self._outbound.limiter.hit(key, tool.rate_limit)):
            await pause(wait, f"is at its rate limit of {tool.rate_limit}")

    def _learn_from(self, error: CallFailed, key: str, breaker: str) -> None:
        health, now = self._outbound.health, self._outbound.clock.now()
        if isinstance(error, BadStatus):
            self._quotas.learn(key, error.response.headers, now)
            if error.response.status == 429 and error.retry_after:
                self._quotas.pause(key, error.retry_after, now)
        if not error.passing:
            health.succeeded(breaker)  # It is up, and said no.
        elif not isinstance(error, TokenRefused):
            note_failure(health, breaker, error)
