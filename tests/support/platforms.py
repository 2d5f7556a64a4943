"""A real server with channels, each facing its platform's player on a loopback port."""

import asyncio
import os
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, field
from itertools import count

from benchmarks.platforms import UNPACED, account_for, playing
from reach_cli.core.message import scope_key
from reach_cli.offline.platforms.player import Said
from reach_cli.offline.simulate.clock import SimulatedClock
from reach_cli.store.records.channel_state import cursor_of
from tests.support.mail_servers import PASSWORD, running_smtp
from tests.support.projects import write_files
from tests.support.servers import eventually, served

KEY = "an-admin-key-for-tests"

_numbers = count(1)


@dataclass
class Platform:
    name: str
    player: object
    account: dict
    world: object
    dovecot: object = None

    @property
    def texts(self):
        return [shown.text for shown in self.player.screen]

    async def post(self, request):
        return await self.world.server.request(
            request.method,
            f"/webhook/{self.name}",
            params=request.query,
            headers={"authorization": "", **request.headers},
            content=request.body,
        )

    async def mail(self, raw):
        """Returns once the server has read it."""
        uid = await asyncio.to_thread(self.dovecot.deliver, self.account["username"], raw)

        async def has_been_read():
            account = scope_key(self.name, f"{self.account['address']}/INBOX")
            cursor = await cursor_of(self.world.store, account)
            return cursor and int(cursor.split(":")[1]) >= uid

        await eventually(has_been_read)

    async def deliver(self, said):
        request = self.player.request(said)
        if self.dovecot:
            return await self.mail(request.body)
        response = await self.post(request)
        assert response.status_code == 200, response.text
        self.player.hear(said, response.content)
        return response

    async def write(self, text, user="ann", **more):
        """A user's message, without waiting for what comes of it."""
        said = Said(next(_numbers), user, text, **more)
        await self.deliver(said)
        return said

    async def say(self, text, user="ann", **more):
        said = await self.write(text, user, **more)
        await self.world.settle()
        return said


@dataclass
class World:
    root: object
    clock: object
    agents: object
    platforms: dict = field(default_factory=dict)
    server: object = None
    _serving: AsyncExitStack = field(default_factory=AsyncExitStack)

    def __getitem__(self, name):
        return self.platforms[name]

    @property
    def store(self):
        return self.server.gateway.services.store

    def answers(self, reply):
        self.agents.answers["helper"] = {"reply_text": reply} if isinstance(reply, str) else reply

    async def start(self):
        self.server = await self._serving.enter_async_context(
            served(self.root, KEY, clock=self.clock)
        )

    async def stop(self):
        await self._serving.aclose()

    async def settle(self):
        """Until nothing is left to do but what needs a person, or time."""
        sending = "SELECT 1 FROM deliveries WHERE status = 'sending'"
        await eventually(lambda: _nothing(self.store.read(sending)))
        await self.server.gateway.services.jobs.idle()

    async def listed(self, status=None):
        params = {"status": status} if status else {}
        return (await self.server.get("/v1/deliveries", params=params)).json()["deliveries"]

    async def cases(self):
        return (await self.server.get("/v1/inbox")).json()["cases"]

    async def act(self, path, **body):
        response = await self.server.post(f"/v1/{path}", json=body)
        await self.settle()
        return response


async def _nothing(rows):
    return not await rows


@asynccontextmanager
async def open_world(root, agents, channels, *, dovecot=None, agent=None, paced=False, **settings):
    """`channels` has each account's type, or its settings. One agent gets every message."""
    world = World(root, SimulatedClock(), agents)
    async with AsyncExitStack() as stack:
        for name, given in channels.items():
            given = {"type": given} if isinstance(given, str) else given
            player = await stack.enter_async_context(playing(given["type"], world.clock))
            player.keeps_rates = paced
            account = account_for(given["type"], player) | ({} if paced else UNPACED)
            platform = world.platforms[name] = Platform(name, player, account, world)
            if given["type"] == "email":
                platform.dovecot = dovecot()
                account |= {
                    "username": f"box{os.urandom(4).hex()}",
                    "password": PASSWORD,
                    "security": "none",
                    "smtp_port": await stack.enter_async_context(running_smtp(player)),
                    "imap_host": "127.0.0.1",
                    "imap_port": platform.dovecot.port,
                    "poll_interval": "30ms",
                }
            account |= given
        everything = {"pattern": ".", "agent": "helper"}
        config = {
            "server": {"api_keys": [{"key": KEY, "role": "admin", "name": "sam", "caller": "*"}]},
            "routing": {"strategy": "rules_only", "rules": [everything]},
            "channels": {name: each.account for name, each in world.platforms.items()},
            **settings,
        }
        helper = agents.declare("helper", "help.any", **(agent or {}))
        write_files(root, {"reach.yaml": config, "agents/helper.yaml": helper})
        await world.start()
        stack.push_async_callback(world.stop)
        yield world
