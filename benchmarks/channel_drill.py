"""Messages on eight platforms, each delivered three times, while one send in ten fails and the
server is killed: is every message answered once, or else listed?

    python -m benchmarks.channel_drill [--messages 2000] [--rate 40] [--kills 2] [--peer]
"""

import argparse
import asyncio
import random
import re
import sqlite3
import sys
import tempfile
import time
from collections import Counter, defaultdict
from collections.abc import Sequence
from contextlib import AsyncExitStack, closing, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import get_args

import aiohttp
import numpy as np
import yaml
from aiohttp import web

from benchmarks.environments import peer_python
from benchmarks.load import free_port
from benchmarks.platforms import UNPACED, account_for, playing
from reach_cli.config.scenario import PlatformFault
from reach_cli.core.clock import SystemClock
from reach_cli.offline.platforms.player import Player, Said
from reach_cli.offline.platforms.rehearsal import PLAYERS
from tests.support.loopback import listening

KINDS = [kind for kind in PLAYERS if kind != "email"]  # Mail has no acknowledgement to time.
AGENT_SECONDS = 0.05

_BUSY = (
    "SELECT 1 FROM turns WHERE finished_at IS NULL"
    " UNION ALL SELECT 1 FROM deliveries WHERE status IN ('queued', 'sending')"
)
_LISTED = (
    "SELECT deliveries.status, kind, turns.data FROM deliveries JOIN turns USING (turn_id)"
    " WHERE deliveries.status IN ('undelivered', 'in_doubt')"
    " AND (kind = 'unanswered' OR turns.status = 'completed')"
)


@dataclass
class Outcome:
    messages: int
    shown: Counter[int] = field(default_factory=Counter)
    """How often each message's answer reached its user's screen."""
    listed: dict[int, str] = field(default_factory=dict)
    agent_calls: Counter[int] = field(default_factory=Counter)
    sends: Counter[str] = field(default_factory=Counter)
    acknowledgements: dict[str, list[float]] = field(default_factory=lambda: defaultdict(list))
    """In seconds, by platform."""

    @property
    def lost(self) -> list[int]:
        return [n for n in range(self.messages) if not self.shown[n] and n not in self.listed]

    @property
    def twice(self) -> list[int]:
        return [n for n in range(self.messages) if max(self.shown[n], self.agent_calls[n]) > 1]

    @property
    def wrongly_undelivered(self) -> list[int]:
        """Sending these again would repeat them."""
        return [n for n, how in self.listed.items() if how == "undelivered" and self.shown[n]]

    def quick_share(self, *kinds: str) -> float:
        times = [
            (t, PLAYERS[k].deadline)
            for k in kinds or self.acknowledgements
            for t in self.acknowledgements[k]
        ]
        return sum(took < deadline / 5 for took, deadline in times) / len(times)


class Reach:
    def __init__(self, root: Path, kinds: Sequence[str] = KINDS, *, paced: bool = True) -> None:
        self.root, self.kinds, self.paced, self.port = root, kinds, paced, free_port()

    def set_up(self, agent_url: str, players: dict[str, Player]) -> None:
        rates = {} if self.paced else UNPACED
        settings = {
            "server": {"api_keys": [{"key": "the-drills-own-key"}]},
            "routing": {"strategy": "rules_only", "rules": [{"pattern": ".", "agent": "helper"}]},
            "channels": {kind: account_for(kind, each) | rates for kind, each in players.items()},
        }
        agent = {"name": "helper", "capabilities": ["a.b"], "channels": [{"endpoint": agent_url}]}
        (self.root / "agents").mkdir()
        (self.root / "agents/helper.yaml").write_text(yaml.safe_dump(agent))
        (self.root / "reach.yaml").write_text(yaml.safe_dump(settings))
        self.command = [sys.executable, "-m", "reach_cli", "serve", "-c", self.root]
        self.command += ["--port", self.port]

    async def start(self, http: aiohttp.ClientSession) -> None:
        with (self.root / "serve.log").open("a") as log:
            self._process = await asyncio.create_subprocess_exec(
                *map(str, self.command), stderr=log, stdout=log
            )
        while self._process.returncode is None:
            with suppress(aiohttp.ClientError):
                async with http.get(f"http://127.0.0.1:{self.port}/readyz") as response:
                    if response.ok:
                        return
            await asyncio.sleep(0.05)
        raise RuntimeError((self.root / "serve.log").read_text())

    async def kill(self) -> None:
        with suppress(ProcessLookupError):
            self._process.kill()
        await self._process.wait()

    def query(self, sql: str) -> list[tuple]:
        with closing(sqlite3.connect(self.root / ".reach/state.db")) as store:
            return store.execute(sql).fetchall()


class Bolt(Reach):
    def set_up(self, agent_url: str, players: dict[str, Player]) -> None:
        slack, script = players["slack"], Path(__file__).with_name("channel_peer.py")
        python = peer_python("bolt", "slack-bolt", "aiohttp")
        self.command = [python, "-P", script, self.port, slack.api_base, agent_url]
        self.command += slack.credentials.values()

    def query(self, sql: str) -> list[tuple]:
        return []  # It stores nothing.


async def _start_agent(stack: AsyncExitStack, outcome: Outcome) -> str:
    async def answer(request: web.BaseRequest) -> web.Response:
        number = int((await request.json())["message"].split()[-1])
        outcome.agent_calls[number] += 1
        await asyncio.sleep(AGENT_SECONDS)
        return web.json_response({"reply_text": f"**订单** is on its way: answer {number}."})

    return await stack.enter_async_context(listening(answer))


async def drill(server: Reach, messages: int, rate: float, kills: int, seed: int = 0) -> Outcome:
    outcome, kinds, chance = Outcome(messages), server.kinds, random.Random(seed)
    pace = min(1, messages / 500)  # A short drill has short pauses.

    def next_fault() -> PlatformFault | None:
        fault = chance.choice(get_args(PlatformFault)) if chance.random() < 0.1 else None
        outcome.sends[fault or "ok"] += 1
        return fault

    async def deliver(kind: str, said: Said, after: float) -> None:
        """Until it is acknowledged, as a platform would while the server is down."""
        await asyncio.sleep(after)
        while True:
            request, started = players[kind].request(said), time.perf_counter()
            url = f"http://127.0.0.1:{server.port}/webhook/{kind}"
            with suppress(aiohttp.ClientError):
                async with http.post(
                    url, params=request.query, headers=request.headers, data=request.body
                ) as response:
                    body = await response.read()
                if response.ok:
                    outcome.acknowledgements[kind].append(time.perf_counter() - started)
                    players[kind].hear(said, body)
                    return
            await asyncio.sleep(chance.uniform(1, 5) * pace)

    async with AsyncExitStack() as stack:
        clock, unlimited = SystemClock(), aiohttp.TCPConnector(limit=0)
        players = {kind: await stack.enter_async_context(playing(kind, clock)) for kind in kinds}
        for player in players.values():
            player.next_fault, player.keeps_rates = next_fault, server.paced
        server.set_up(await _start_agent(stack, outcome), players)
        http = await stack.enter_async_context(aiohttp.ClientSession(connector=unlimited))
        stack.push_async_callback(server.kill)
        await server.start(http)
        async with (
            asyncio.timeout(messages / rate + 60 * (kills + 1)),
            asyncio.TaskGroup() as group,
        ):
            for number in range(messages):
                user = f"user{chance.randrange(max(messages // 32, 1))}"
                said, at = Said(number, user, f"我的订单到哪了 {number}"), number / rate
                for delay in (0, 0, chance.uniform(0, 3) * pace):
                    group.create_task(deliver(kinds[number % len(kinds)], said, at + delay))
            for kill in range(1, kills + 1):
                while len(outcome.agent_calls) < messages * kill / (kills + 1):  # noqa: ASYNC110
                    await asyncio.sleep(0.01)
                await server.kill()
                await server.start(http)
        await asyncio.sleep(pace)
        while server.query(_BUSY):  # noqa: ASYNC110
            await asyncio.sleep(0.2)

    for shown in (shown for player in players.values() for shown in player.screen):
        outcome.shown.update(map(int, re.findall(r"answer (\d+)", shown.text)))
    for status, kind, turn in server.query(_LISTED):
        number = int(re.search(r"到哪了 (\d+)", turn)[1])
        outcome.listed[number] = f"{status} (agent call cut)" if kind == "unanswered" else status
    return outcome


def report(outcome: Outcome) -> None:
    sends, listed = outcome.sends, Counter(outcome.listed.values())
    print(f"{outcome.messages:,} messages, {sends.total():,} sends: {dict(sends.most_common())}")
    answered = sum(outcome.shown[n] == 1 and n not in outcome.listed for n in outcome.shown)
    print(f"answered once: {answered:,}; listed: {dict(listed.most_common())}")
    print(f"of those listed, on the user's screen: {sum(outcome.shown[n] for n in outcome.listed)}")
    print(f"lost: {len(outcome.lost)}; called or answered twice: {len(outcome.twice)}")
    print(f"listed as undelivered though shown: {len(outcome.wrongly_undelivered)}")
    print("\nplatform  deadline   acks  p50 ms  p99 ms  under a fifth")
    for kind, times in sorted(outcome.acknowledgements.items()):
        p50, p99 = np.percentile(times, (50, 99)) * 1000
        row = f"{kind:<9} {PLAYERS[kind].deadline:>6g} s {len(times):>6} {p50:>7.1f} {p99:>7.1f}"
        print(f"{row}  {outcome.quick_share(kind):.2%}")
    print(f"all: {outcome.quick_share():.2%}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--messages", type=int, default=2000)
    parser.add_argument("--rate", type=float, default=40, help="new messages a second")
    parser.add_argument("--kills", type=int, default=2)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--peer", action="store_true", help="Slack alone, beside a Bolt app")
    options = vars(parser.parse_args())
    slack_alone = {"kinds": ["slack"], "paced": False} if options.pop("peer") else {}
    for kind in (Bolt, Reach) if slack_alone else (Reach,):
        with tempfile.TemporaryDirectory() as folder:
            outcome = asyncio.run(drill(kind(Path(folder), **slack_alone), **options))
        print(f"\n# {kind.__name__}")
        report(outcome)
    wrong = outcome.lost or outcome.twice or outcome.wrongly_undelivered
    sys.exit(1 if wrong or outcome.quick_share() < 0.99 else 0)


if __name__ == "__main__":
    main()
