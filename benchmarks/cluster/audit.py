"""Holds what users were told against the store, the agents' records and the tool's."""

import json
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise

from benchmarks.cluster.users import Acknowledged
from benchmarks.cluster.world import World

Query = Callable[[str], list[tuple]]

UNFINISHED = (
    "SELECT 1 FROM turns WHERE finished_at IS NULL"
    " UNION SELECT 1 FROM actions WHERE status = 'pending'"
    " UNION SELECT 1 FROM turns JOIN held_replies USING (turn_id) WHERE told_unknown = 0"
)


@dataclass(frozen=True)
class Audit:
    turns: Counter[str]
    """The acknowledged ones, by status."""
    actions: Counter[str]
    faults: dict[str, int]


def _outcome(turn: dict) -> str:
    is_cut = turn["status"] == "completed" and turn["failure"]
    return "interrupted, but told how its action ended" if is_cut else turn["status"]


def audit(acknowledged: list[Acknowledged], world: World, query: Query) -> Audit:
    turns = {
        turn_id: json.loads(data)
        for turn_id, data in query("SELECT turn_id, data FROM turns WHERE finished_at IS NOT NULL")
    }
    actions = [
        (json.loads(arguments)["order_id"], status)
        for arguments, status in query("SELECT arguments, status FROM actions")
    ]
    kept = [each for each in acknowledged if each.turn_id in turns]
    calls, heard = Counter((c.session, c.number) for c in world.calls), defaultdict(list)
    for call in world.calls:
        heard[call.session].append(call)
    answered = {(a.session, a.number) for a in kept if _outcome(turns[a.turn_id]) == "completed"}

    def has_forgotten(session: str, number: int, remembered: list[int]) -> bool:
        return (session, number - 1) in answered and remembered[-1:] != [number - 1]

    faults = {
        "acknowledged turns lost": len(acknowledged) - len(kept),
        "acknowledged turns that failed": sum(turns[a.turn_id]["status"] == "failed" for a in kept),
        "answers that differ from the stored one": sum(
            each.answer not in (None, turns[each.turn_id]["answer"]) for each in kept
        ),
        "completed turns that no agent got": len(answered - calls.keys()),
        "messages that reached their agent twice": sum(count > 1 for count in calls.values()),
        "messages that reached their agent out of order": sum(
            earlier.number > later.number
            for each in heard.values()
            for earlier, later in pairwise(each)
        ),
        "messages whose history lacked the turn before": sum(
            has_forgotten(call.session, call.number, call.remembered) for call in world.calls
        ),
        "refunds made twice": sum(count > 1 for count in world.refunds.values()),
        "refunds with no action": len(world.refunds.keys() - {order for order, _ in actions}),
        "actions that disagree with the tool": sum(
            status != "unknown" and (status == "success") != (order in world.refunds)
            for order, status in actions
        ),
        "kinds of work left unfinished": len(query(UNFINISHED)),
    }
    statuses = Counter(_outcome(turns[each.turn_id]) for each in kept)
    return Audit(statuses, Counter(status for _, status in actions), faults)
