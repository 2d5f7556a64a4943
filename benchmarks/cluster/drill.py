"""Runs the load, and does the damage."""

import asyncio
import signal
import tempfile
import time
from collections.abc import Awaitable, Callable
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path

import aiohttp

from benchmarks.cluster.audit import UNFINISHED, Audit, audit
from benchmarks.cluster.users import Users
from benchmarks.cluster.world import KEY, LIMIT_A_SECOND, World, running_world
from tests.support.databases import Postgres, Redis, running
from tests.support.servers import Process, server_process

_PATIENCE_SECONDS = 90


@dataclass(frozen=True)
class Phase:
    name: str
    seconds: float
    turns_a_second: float
    share_of_limit: float
    """What the rate-limited agent got, over what it may get."""


@dataclass
class Drill:
    world: World
    users: Users
    postgres: Postgres
    redis: Redis
    database: str
    replicas: list[Process]
    phases: list[Phase] = field(default_factory=list)

    async def query(self, sql: str) -> list[tuple]:
        return await asyncio.to_thread(self.postgres.execute, sql, self.database)

    async def until(self, holds: Callable[[], Awaitable[object]]) -> None:
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while time.monotonic() < deadline:
            if await holds():
                return
            await asyncio.sleep(0.2)

    async def phase(self, name: str, lasting: Awaitable[object]) -> None:
        started, turns = time.monotonic(), len(self.users.acknowledged)
        await lasting
        seconds = time.monotonic() - started
        share = sum(at >= started for at in self.world.limited_at) / seconds / LIMIT_A_SECOND
        turns = len(self.users.acknowledged) - turns
        self.phases.append(Phase(name, seconds, turns / seconds, share))

    async def taken_over(self, living: int, linger: float) -> None:
        async def revoked() -> bool:
            return len(await self.query("SELECT 1 FROM leases")) <= living

        await self.until(revoked)
        await asyncio.sleep(linger)

    async def restart(self, server: Postgres | Redis, seconds: float) -> None:
        await asyncio.to_thread(server.stop)
        await asyncio.sleep(seconds)
        await asyncio.to_thread(server.start)

    async def in_full(self) -> None:
        await self.phase("steady", asyncio.sleep(10))
        self.replicas[0].kill()
        await self.phase("one killed", self.taken_over(2, linger=5))
        self.replicas[1].popen.send_signal(signal.SIGSTOP)
        await self.phase("another paused", self.taken_over(1, linger=5))
        self.replicas[1].popen.send_signal(signal.SIGCONT)
        await self.phase("resumed", asyncio.sleep(10))
        await self.phase("Redis away", self.restart(self.redis, 6))
        await self.phase("Redis back", asyncio.sleep(10))
        await self.phase("Postgres away", self.restart(self.postgres, 12))
        await self.phase("Postgres back", asyncio.sleep(6))

    async def in_short(self) -> None:
        """The kill and the pause share one wait for leases to run out."""
        await self.phase("steady", asyncio.sleep(2))
        self.replicas[0].kill()
        self.replicas[1].popen.send_signal(signal.SIGSTOP)
        await self.phase("one killed, another paused", self.taken_over(1, linger=1))
        self.replicas[1].popen.send_signal(signal.SIGCONT)
        await self.phase("Redis away", self.restart(self.redis, 1))
        await self.phase("Postgres away", self.restart(self.postgres, 1))
        await self.phase("both back", asyncio.sleep(1))

    async def run(self, damage: Callable[["Drill"], Awaitable[None]], users: int) -> Audit:
        load = asyncio.gather(
            *map(self.users.converse, range(users)),
            *map(self.users.press_on_limit, self.users.urls),
            *map(self.users.check_readiness, self.users.urls),
        )

        async def warmed_up() -> bool:
            return bool(self.world.refunds) and len(self.users.acknowledged) >= 3 * users

        async def all_finished() -> bool:
            return not await self.query(UNFINISHED)

        try:
            await self.until(warmed_up)
            await damage(self)
        finally:
            self.replicas[1].popen.send_signal(signal.SIGCONT)
            self.users.stopped = True
            await asyncio.wait_for(load, _PATIENCE_SECONDS)
        await self.until(all_finished)
        acknowledged = self.users.acknowledged
        return audit(acknowledged, self.world, lambda q: self.postgres.execute(q, self.database))


async def run_drill(
    damage: Callable[[Drill], Awaitable[None]], users: int
) -> tuple[list[Phase], Audit]:
    headers, timeout = {"Authorization": f"Bearer {KEY}"}, aiohttp.ClientTimeout(total=2)
    connector = aiohttp.TCPConnector(limit=0)
    with ExitStack() as stack:
        postgres = stack.enter_context(running(Postgres, durable=damage is Drill.in_full))
        redis = stack.enter_context(running(Redis))
        folder, database = (
            stack.enter_context(tempfile.TemporaryDirectory()),
            postgres.new_database(),
        )
        async with (
            running_world() as world,
            aiohttp.ClientSession(connector=connector, headers=headers, timeout=timeout) as client,
        ):
            project = world.write_project(Path(folder), {"url": database, "redis_url": redis.url})
            replicas = await asyncio.gather(
                *(asyncio.to_thread(stack.enter_context, server_process(project)) for _ in range(3))
            )
            clients = Users(client, [replica.url for replica in replicas])
            drill = Drill(world, clients, postgres, redis, database, replicas)
            return drill.phases, await drill.run(damage, users)
