"""Clients behind a balancer that is not sticky."""

import asyncio
import itertools
import random
from contextlib import suppress
from dataclasses import dataclass, field

import aiohttp

from benchmarks.cluster.world import LIMIT_A_SECOND

_CHAT = "/v1/agent/chat"
_UNREACHED = (aiohttp.ClientError, TimeoutError)
_MESSAGES_A_SESSION = 12
_PRESSING = 6


@dataclass(frozen=True)
class Acknowledged:
    session: str
    number: int
    turn_id: str
    answer: str | None
    """What the user was told, if the turn was complete by then."""


@dataclass
class Users:
    client: aiohttp.ClientSession
    urls: list[str]
    stopped: bool = False
    unready: set[str] = field(default_factory=set)
    acknowledged: list[Acknowledged] = field(default_factory=list)

    async def converse(self, user: int) -> None:
        """A third of the messages are background turns, and one in eight asks for a refund."""
        chance = random.Random(user)
        for count in itertools.count():
            if self.stopped:
                return
            session, number = divmod(count, _MESSAGES_A_SESSION)
            body = {
                "message": f"{'refund' if chance.random() < 1 / 8 else 'ask'} {number}",
                "agent_id": "shop",
                "session_id": f"u{user}s{session}",
                "background": chance.random() < 1 / 3,
            }
            await self._send(body, number, chance)
            await asyncio.sleep(0 if body["background"] else chance.uniform(0, 0.6))

    async def _send(self, body: dict, number: int, chance: random.Random) -> None:
        """Again and again under one key, to any replica, until one takes it."""
        headers = {"Idempotency-Key": f"{body['session_id']}.{number}"}
        while True:
            with suppress(*_UNREACHED):
                ready = [url for url in self.urls if url not in self.unready]
                url = chance.choice(ready or self.urls) + _CHAT
                async with self.client.post(url, json=body, headers=headers) as response:
                    got = await response.json()
                if response.status not in (409, 503):
                    assert "turn_id" in got, got
                    answer = got["answer"] if got.get("status") == "completed" else None
                    session = body["session_id"]
                    self.acknowledged.append(Acknowledged(session, number, got["turn_id"], answer))
                    return
            await asyncio.sleep(0.1)

    async def check_readiness(self, url: str) -> None:
        while not self.stopped:
            is_ready = False
            with suppress(*_UNREACHED):
                async with self.client.get(f"{url}/readyz") as response:
                    is_ready = response.ok
            (self.unready.discard if is_ready else self.unready.add)(url)
            await asyncio.sleep(1)

    async def press_on_limit(self, url: str) -> None:
        """Any one replica alone is offered more than the whole limit."""
        body = {"message": "hello", "agent_id": "limited"}

        async def press() -> None:
            while not self.stopped:
                pause = asyncio.create_task(asyncio.sleep(_PRESSING / (1.5 * LIMIT_A_SECOND)))
                with suppress(*_UNREACHED):
                    async with self.client.post(url + _CHAT, json=body) as response:
                        await response.read()
                await pause

        await asyncio.gather(*(press() for _ in range(_PRESSING)))
