"""A platform's player behind a real socket, for the drill and the tests."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

from aiohttp import web

from reach_cli.channels.channel import Request
from reach_cli.core.clock import Clock
from reach_cli.offline.platforms.player import Cut, Player
from reach_cli.offline.platforms.rehearsal import PLAYERS
from tests.support.loopback import listening

UNPACED = {"rate_limit": "100000/s", "chat_rate_limit": "100000/s"}


def account_for(kind: str, player: Player) -> dict[str, Any]:
    """The entry under `channels` that talks to this player, and to nobody else."""
    return {"type": kind, "api_base": player.api_base, **player.credentials}


@asynccontextmanager
async def playing(kind: str, clock: Clock) -> AsyncIterator[Player]:
    player = PLAYERS[kind](clock, "")

    async def handle(request: web.BaseRequest) -> web.Response:
        headers = {name.lower(): value for name, value in request.headers.items()}
        call = Request(request.method, request.query, headers, await request.read())
        try:
            served = player.api(request.path, call)
        except Cut:
            if request.transport:
                request.transport.abort()
            return web.Response()
        json = {} if isinstance(served.body, bytes) else {"Content-Type": "application/json"}
        return web.Response(
            status=served.status, body=served.content, headers=json | served.headers
        )

    async with listening(handle) as player.api_base:
        yield player
