"""Hints that reach every replica."""

import asyncio
import os
from contextlib import suppress

import orjson

from reach_cli.core.bus import LocalBus
from reach_cli.resilience.shared.link import ANSWER_SECONDS, FAULTS, Link

_QUIET_SECONDS = 5


class SharedBus(LocalBus):
    def __init__(self, link: Link) -> None:
        super().__init__()
        self.channel = link.key("hints", "")
        self.subscribed = asyncio.Event()
        self._link = link
        self._name = os.urandom(6).hex()

    @property
    def reaches_redis(self) -> bool:
        return self._link.is_up

    def publish(self, topic: str, payload: str = "") -> None:
        super().publish(topic, payload)
        self._link.tell("PUBLISH", self.channel, orjson.dumps([self._name, topic, payload]))

    async def relay(self) -> None:
        """Pass the others' hints to this process's listeners, until the connection is lost."""
        with suppress(*FAULTS):
            async with self._link.client.pubsub() as hints:
                async with asyncio.timeout(ANSWER_SECONDS):
                    await hints.subscribe(self.channel)
                pinged = False
                while (hint := await hints.get_message(timeout=_QUIET_SECONDS)) or not pinged:
                    # A peer that vanished sends no error, so silence is put to the test.
                    if pinged := hint is None:
                        await hints.ping()
                    elif hint["type"] == "subscribe":
                        self.subscribed.set()
                    elif hint["type"] == "message":
                        sender, topic, payload = orjson.loads(hint["data"])
                        if sender != self._name:
                            super().publish(topic, payload)
        self.subscribed.clear()
