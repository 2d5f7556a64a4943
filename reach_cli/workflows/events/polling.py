"""Long polling. One process reads each source, and moves its cursor only past stored events."""

import asyncio
import time
from collections.abc import Callable

from yarl import URL

from reach_cli.config.events import EventSource, Poll
from reach_cli.config.registry import Registry
from reach_cli.core.errors import CallFailed, CallTimedOut, Invalid, ReachError
from reach_cli.core.expression import evaluate
from reach_cli.core.jobs import Jobs
from reach_cli.core.logs import warn
from reach_cli.core.store import Store
from reach_cli.core.template import as_text
from reach_cli.resilience.outbound import Outbound
from reach_cli.resilience.retry import backoff
from reach_cli.store.records.events import Events
from reach_cli.store.records.leases import Lease
from reach_cli.workflows.events.intake import read_event, take_in

_CHECK_SECONDS = 1
_LEAST_WAIT = 0.05


class Poller:
    def __init__(
        self,
        store: Store,
        lease: Lease,
        jobs: Jobs,
        outbound: Outbound,
        registry: Callable[[], Registry],
    ) -> None:
        self._store, self._lease, self._jobs = store, lease, jobs
        self._outbound, self._registry, self._events = outbound, registry, Events(store)

    async def follow_sources(self) -> None:
        """Never returns. It follows reach.yaml as sources are added to it and removed."""
        following: dict[str, asyncio.Task[None]] = {}
        async with asyncio.TaskGroup() as group:
            while True:
                for name, source in self._registry().settings.events.items():
                    if source.poll and (name not in following or following[name].done()):
                        following[name] = group.create_task(self._follow(name))
                await asyncio.sleep(_CHECK_SECONDS)

    async def _follow(self, name: str) -> None:
        failures = 0
        while (source := self._registry().settings.events.get(name)) and (poll := source.poll):
            began = time.monotonic()
            try:
                is_ours = await self._lease.holds_duty(f"events {name}")
                moved, failures = is_ours and await self._poll(name, source, poll), 0
                wait = 0 if moved else max(began + poll.interval - time.monotonic(), _LEAST_WAIT)
            except ReachError as error:
                warn("poll_failed", source=name, error=error.message, help=error.help)
                failures += 1
                failure = CallFailed("", retry_after=error.retry_after)
                wait = backoff(failure, failures, first_wait=poll.interval or 1, longest_wait=60)
            await asyncio.sleep(wait)

    async def _poll(self, name: str, source: EventSource, poll: Poll) -> bool:
        """Whether it found anything new."""
        cursor, url = await self._events.cursor(name), URL(poll.url.get())
        try:
            response = await self._outbound.http.request(
                "GET",
                url.update_query({poll.parameter: cursor}) if cursor else url,
                peer=f'event source "{name}"',
                timeout=poll.timeout,
                headers={header: value.get() for header, value in poll.headers.items()},
            )
        except CallTimedOut as error:
            if error.maybe_sent:  # Nothing has happened, for longer than we hold on.
                return False
            raise
        if not response.body:
            return False
        answer, found = response.json(), False
        items = evaluate(poll.items, answer)
        if not isinstance(items, list):
            raise Invalid(
                f'the answer of "{name}" has no list at `{poll.items}`',
                help="correct the source's `poll.items`",
            )
        for item in items:
            try:
                event = read_event(name, source, item)
            except Invalid as error:
                warn("event_refused", source=name, error=error.message)
                continue
            now = self._outbound.clock.now()
            started = await take_in(event, self._registry(), self._store, self._jobs, now)
            found |= started is not None
        following = evaluate(poll.next, answer)
        if following is not None and as_text(following) != cursor:
            await self._events.save_cursor(name, as_text(following))
        return found
