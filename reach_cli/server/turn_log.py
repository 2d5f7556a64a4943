"""One log line for each turn."""

from reach_cli.core.logs import log
from reach_cli.core.turn import Turn


def log_turn(turn: Turn) -> None:
    decision = turn.decision
    log(
        "turn",
        trace_id=turn.trace_id,
        turn_id=turn.turn_id,
        status=turn.status.value,
        caller=turn.message.caller,
        agent=turn.agent,
        via=decision and decision.via.value,
        confidence=decision and round(decision.confidence, 3),
        ms=round(((turn.finished_at or turn.created_at) - turn.created_at) * 1000, 1),
        error=turn.failure and turn.failure.detail,
    )


def log_scores(turn: Turn) -> None:
    """For `--debug`, and the only line that holds a user's text."""
    if decision := turn.decision:
        log(
            "decision",
            trace_id=turn.trace_id,
            query=turn.message.text[:200],
            agent=decision.matched_agent,
            via=decision.via.value,
            reason=decision.reason,
            scores=" ".join(
                f"{each.agent}/{each.capability or '-'}:{each.confidence:.3f}"
                for each in decision.candidates
            ),
        )
