"""Tells an outside approval system of an action that waits. Its answer comes in by a route."""

import orjson

from reach_cli.config.tool import ApprovalWebhook
from reach_cli.core.action import Action, iso_time
from reach_cli.core.errors import CallFailed, ReachError
from reach_cli.core.logs import warn
from reach_cli.core.secrets import redact
from reach_cli.resilience.outbound import Outbound
from reach_cli.resilience.retry import backoff
from reach_cli.resilience.standard_webhooks import sign

_TIMEOUT_SECONDS = 15
_FIRST_WAIT_SECONDS = 5
_LONGEST_WAIT_SECONDS = 1800


async def request_approval(outbound: Outbound, webhook: ApprovalWebhook, action: Action) -> None:
    """One attempt; the action notes when the next is due. They go on until it expires."""
    event = {
        "type": "action.approval_requested",
        "timestamp": iso_time(action.created_at),
        "data": action.view(),
    }
    body = orjson.dumps(event)
    try:
        await outbound.http.request(
            "POST",
            webhook.url.get(),
            peer="the approval system",
            timeout=_TIMEOUT_SECONDS,
            headers=sign(webhook.secret, action.id, body, outbound.clock.now()),
            data=body,
        )
    except ReachError as error:
        warn("approval_not_requested", action_id=action.id, error=redact(error.message))
        action.progress.failures += 1
        wait = backoff(
            error if isinstance(error, CallFailed) else CallFailed(error.message),
            action.progress.failures,
            first_wait=_FIRST_WAIT_SECONDS,
            longest_wait=_LONGEST_WAIT_SECONDS,
        )
        action.due_at = min(outbound.clock.now() + wait, action.expires_at)
    else:
        action.record("approval_requested", outbound.clock.now())
        action.due_at = action.expires_at
