"""The connection to Redis. Commands that arrive together share a round trip."""

import asyncio
import hashlib
from contextlib import suppress
from typing import Any

from redis.asyncio import Redis
from redis.asyncio.retry import Retry
from redis.backoff import NoBackoff
from redis.exceptions import RedisError

from reach_cli.core.errors import ReachError
from reach_cli.core.logs import log, warn
from reach_cli.core.secrets import redact
from reach_cli.core.tasks import Tasks

ANSWER_SECONDS = 1.0
FAULTS = (RedisError, OSError, TimeoutError)

_Waiting = tuple[tuple[Any, ...], "asyncio.Future[Any] | None"]


class Away(Exception):
    """Redis cannot be used just now, so the caller does without."""


class Link:
    def __init__(self, url: str, secret: bytes) -> None:
        """`secret` is the store's, so that clusters which use one Redis do not meet."""
        try:
            self.client = Redis.from_url(url, retry=Retry(NoBackoff(), 0), socket_timeout=None)
        except ValueError:
            raise ReachError(
                "`state.redis_url` is not a Redis URL",
                help="write redis://:PASSWORD@HOST:6379/0, or rediss://… for TLS",
            ) from None
        self.prefix = f"reach:{hashlib.blake2b(secret, digest_size=6).hexdigest()}"
        self.is_up = True
        self._waiting: list[_Waiting] = []
        self._sending = False
        self._tasks = Tasks()

    def key(self, kind: str, name: str) -> str:
        return f"{self.prefix}:{kind}:{name}"

    async def ask(self, *command: Any) -> Any:
        if not self.is_up:
            raise Away
        answer = asyncio.get_running_loop().create_future()
        self._queue(command, answer)
        return await answer

    def tell(self, *command: Any) -> None:
        """Returns at once. Commands reach Redis in the order given, or not at all."""
        if self.is_up:
            self._queue(command, None)

    def _queue(self, command: tuple[Any, ...], answer: "asyncio.Future[Any] | None") -> None:
        self._waiting.append((command, answer))
        if not self._sending:
            self._sending = True
            self._tasks.start(self._send_waiting())

    async def _send_waiting(self) -> None:
        try:
            while self._waiting:
                batch, self._waiting = self._waiting, []
                results = await self._send([each for each, _ in batch]) if self.is_up else None
                for position, (_, answer) in enumerate(batch):
                    if answer is None or answer.done():
                        continue
                    if results is None:
                        answer.set_exception(Away())
                    else:
                        answer.set_result(results[position])
        finally:
            self._sending = False

    async def _send(self, commands: list[tuple[Any, ...]]) -> list[Any] | None:
        pipeline = self.client.pipeline(transaction=False)
        for command in commands:
            pipeline.execute_command(*command)
        try:
            async with asyncio.timeout(ANSWER_SECONDS):
                return list(await pipeline.execute(raise_on_error=True))
        except FAULTS as error:
            if self.is_up:
                self.is_up = False
                # The part before this names the command, and with it callers and tokens.
                reason = str(error).rpartition("caused error: ")[2] or "it did not answer"
                warn("redis_away", error=redact(reason), note="each replica keeps to its share")
            with suppress(*FAULTS):  # The name may stand for another server by now.
                await self.client.connection_pool.disconnect(inuse_connections=False)
            return None

    async def check(self) -> None:
        """Notices that Redis has gone or is back. A write, since a full one still answers PING."""
        was_up = self.is_up
        if await self._send([("SET", self.key("check", ""), 1, "EX", 10)]) and not was_up:
            self.is_up = True
            log("redis_back")

    async def close(self) -> None:
        await self._tasks.drain(ANSWER_SECONDS)
        await self._tasks.cancel()
        with suppress(*FAULTS):
            await self.client.aclose()
