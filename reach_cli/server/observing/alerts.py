"""Watches for trouble that needs a person, and says so in the `observability.alerts` chat."""

import time
from collections import Counter
from collections.abc import Iterator

from reach_cli.core.action import Action, ActionStatus
from reach_cli.core.turn import Turn
from reach_cli.gateway.gateway import Gateway
from reach_cli.gateway.messaging.outbox import alert
from reach_cli.server.observing.vitals import Vitals

WATCH_SECONDS = 10
_FEWEST_FAILURES = 10
_FAILING_SHARE = 0.2
_FULL_SHARE = 0.8


class Alerts:
    def __init__(self, gateway: Gateway) -> None:
        self._gateway = gateway
        self._failed = Counter[bool]()
        """Turns since the last look, by whether they failed."""
        self._seen: set[str] = set()
        self._store_away_since: float | None = None

    def count_turn(self, turn: Turn) -> None:
        self._failed[turn.failure is not None and turn.failure.status >= 500] += 1

    def check_action(self, action: Action) -> None:
        if action.status is ActionStatus.UNKNOWN:
            text = (
                f'Nobody knows whether action {action.id} of tool "{action.tool}" went through.'
                " See all such: reach actions list --status unknown"
            )
            telling = self._tell(f"unknown action of {action.tool}", text)
            self._gateway.services.tasks.spawn("alert", telling)

    async def watch(self) -> None:
        if self._gateway.registry.settings.observability.alerts is None:
            return
        vitals = await Vitals.of(self._gateway)
        if not vitals.queues:  # An alert is itself stored before it is sent.
            self._store_away_since = self._store_away_since or time.time()
            return
        # What has mended itself by the next look wakes nobody.
        outages = dict(self._outages(vitals))
        lasting = [(key, text) for key, text in outages.items() if key in self._seen]
        self._seen = set(outages)
        for key, text in (*lasting, *self._events()):
            await self._tell(key, text)

    def _outages(self, vitals: Vitals) -> Iterator[tuple[str, str]]:
        for agent, address, is_up in vitals.endpoints:
            if not is_up:
                yield f"agent {agent} {address}", f'Agent "{agent}" is out of service at {address}.'
        for tool, is_up in vitals.tools.items():
            if not is_up:
                yield f"tool {tool}", f'Tool "{tool}" is out of service.'
        if vitals.redis is False:
            yield "redis", "Redis is away, so each replica keeps to its share of every limit."
        waiting = vitals.queues["background_turns"]
        most = self._gateway.registry.settings.background.queue_limit
        if waiting >= most * _FULL_SHARE:
            yield "backlog", f"{waiting:,} turns are waiting; at {most:,} new ones are refused."

    def _events(self) -> Iterator[tuple[str, str]]:
        since, self._store_away_since = self._store_away_since, None
        if since:
            seconds = time.time() - since
            yield "store", f"The store was away for about {seconds:,.0f} s, and is back."
        failed, turns = self._failed[True], self._failed.total()
        self._failed.clear()
        if failed >= max(_FEWEST_FAILURES, turns * _FAILING_SHARE):
            cure = "See why: reach trace list --status failed"
            yield "failures", f"{failed:,} of the last {turns:,} turns failed. {cure}"

    async def _tell(self, key: str, text: str) -> None:
        await alert(self._gateway.registry, self._gateway.services, key, text)
