"""What each thing that can happen to a write makes of its action."""

import orjson

from reach_cli.config.tool import Tool
from reach_cli.core.action import Action, ActionStatus
from reach_cli.core.errors import CallFailed, ReachError
from reach_cli.core.secrets import redact
from reach_cli.resilience.response import BadStatus
from reach_cli.resilience.retry import backoff
from reach_cli.tools.call import Answer, NotDoneYet
from reach_cli.tools.questions import PrecheckRefused
from reach_cli.tools.results import trimmed

MOST_LOOKUPS = 5
_ACCEPTED = "accepted"
_LOOKUP_GAP_SECONDS = 10


def claimed(action: Action, tool: Tool, owner: str, now: float) -> None:
    endpoint = tool.endpoint
    action.owner = owner
    action.progress.attempts += 1
    action.progress.lands_by = now + _grace(tool) + (endpoint.timeout_ms / 1000 if endpoint else 0)
    action.record("sent", now)


def succeeded(action: Action, tool: Tool, answer: Answer, now: float) -> None:
    """The tool's own word stands over whatever was concluded while it was on its way."""
    action.result = _result(tool, answer)
    if action.status is not ActionStatus.SUCCESS:
        action.end(ActionStatus.SUCCESS, now)
    elif action.forgotten:
        action.result = None


def accepted(action: Action, tool: Tool, taken: NotDoneYet, now: float) -> None:
    """It has arrived, so it is never sent again. Only a lookup or a person can say the rest."""
    action.owner, action.in_doubt, action.result = None, True, _result(tool, taken.answer)
    action.progress.may_retry, action.progress.lands_by = False, now + _grace(tool)
    action.progress.lookups = 0
    action.record(_ACCEPTED, now)
    stop_sending(action, tool, ActionStatus.UNKNOWN, taken.message, now)


def attempt_failed(action: Action, tool: Tool, error: ReachError, now: float) -> None:
    progress = action.progress
    action.owner, action.error = None, redact(error.message)
    progress.failures += 1
    failure = error if isinstance(error, CallFailed) else CallFailed("", maybe_sent=False)
    # To a first request, 409 is a refusal. To a repeat it means "the first is still running".
    conflict = isinstance(error, BadStatus) and error.response.status == 409
    passing = failure.passing or (conflict and action.in_doubt)
    if failure.maybe_sent and not conflict:
        action.in_doubt, progress.lands_by = True, now + _grace(tool)
        action.record("in_doubt", now)
    progress.may_retry = passing and progress.failures <= tool.retries
    if progress.may_retry and (tool.idempotent or not action.in_doubt):
        first_wait = tool.first_wait(writing=True)
        action.due_at = now + backoff(failure, progress.failures, first_wait=first_wait)
    else:
        stop_sending(action, tool, ActionStatus.FAILED, action.error, now)


def not_sent(action: Action, tool: Tool, error: ReachError, now: float) -> None:
    """Its permission or its precheck stood in the way."""
    if isinstance(error, PrecheckRefused):
        action.record("refused", now)
    stop_sending(action, tool, ActionStatus.FAILED, redact(error.message), now)


def sender_lost(action: Action, tool: Tool, now: float, *, surely_dead: bool) -> None:
    """A claim with no result may have been sent."""
    action.owner, action.in_doubt = None, True
    action.progress.sender_may_wake |= not surely_dead
    action.error = "the gateway stopped while sending it"
    action.record("interrupted", now)
    if not (tool.idempotent or tool.status_lookup):
        action.end(ActionStatus.UNKNOWN, now, action.error)


def stop_sending(action: Action, tool: Tool, status: ActionStatus, why: str, now: float) -> None:
    """End with `status`, unless an earlier attempt may have gone through."""
    if action.in_doubt and tool.status_lookup:
        action.error, action.due_at = why, now
        action.progress.may_retry &= status is ActionStatus.FAILED and not tool.idempotent
    else:
        action.end(ActionStatus.UNKNOWN if action.in_doubt else status, now, why)


def found_absent(action: Action, asked_at: float, now: float) -> None:
    progress = action.progress
    if asked_at < progress.lands_by:
        action.due_at = min(progress.lands_by, now + _LOOKUP_GAP_SECONDS)
    elif action.has_been(_ACCEPTED):
        action.end(ActionStatus.UNKNOWN, now, "it was accepted, but its lookup does not find it")
    elif progress.sender_may_wake:
        why = "it has not arrived, but the replica that claimed it may only be paused"
        action.end(ActionStatus.UNKNOWN, now, why)
    else:
        action.in_doubt, progress.lookups = False, 0
        action.record("found_absent", now)
        if not progress.may_retry:
            action.end(ActionStatus.FAILED, now, action.error)


def lookup_unclear(action: Action, tool: Tool, error: ReachError, now: float) -> None:
    # Until then, "still at work" is just what an accepted write should say.
    if not (action.has_been(_ACCEPTED) and now < action.progress.lands_by):
        action.progress.lookups += 1
    if action.progress.lookups < MOST_LOOKUPS:
        action.due_at = now + max(min(_grace(tool), _LOOKUP_GAP_SECONDS), error.retry_after or 0)
    else:
        action.end(ActionStatus.UNKNOWN, now, f"{action.error}; then {redact(error.message)}")


def _grace(tool: Tool) -> float:
    return tool.status_lookup.wait if tool.status_lookup else 0


def _result(tool: Tool, answer: Answer) -> object:
    """An answer that cannot be read does not undo the write."""
    try:
        result = trimmed(tool, answer.value)
        orjson.dumps(result)
    except (ReachError, orjson.JSONEncodeError):
        return None
    return result
