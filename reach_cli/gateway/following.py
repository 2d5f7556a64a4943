"""Follows one session's later answers, whichever process gives them."""

from collections.abc import AsyncIterator
from dataclasses import dataclass

from reach_cli.core.turn import Turn
from reach_cli.core.watching import watch
from reach_cli.gateway.callbacks import endings_of
from reach_cli.gateway.services import Services
from reach_cli.store.backlog import Backlog
from reach_cli.store.records.turns import Turns

_POLL_SECONDS = 2


@dataclass(frozen=True, slots=True)
class Subscription:
    session_id: str
    session_key: str
    since: float
    """Turns that were sent from this time on are heard, even those that have ended by now."""


async def later_answers(services: Services, wanted: Subscription) -> AsyncIterator[Turn]:
    backlog, turns = Backlog(services.store), Turns(services.store)
    seen: dict[str, int] = {}
    heard: dict[str, int] = {}

    async def changed() -> list[tuple[str, int]]:
        ended = await backlog.ended_in(wanted.session_id, wanted.session_key, wanted.since)
        return [(turn_id, size) for turn_id, size in ended if seen.get(turn_id) != size]

    while True:
        topics = [f"session:{wanted.session_key}"]
        for turn_id, size in await watch(services.bus, topics, changed, bool, poll=_POLL_SECONDS):
            seen[turn_id] = size
            if (turn := await turns.get(turn_id)) and endings_of(turn) > heard.get(turn_id, 0):
                heard[turn_id] = endings_of(turn)
                yield turn
