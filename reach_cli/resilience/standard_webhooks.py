"""Signing and verifying Standard Webhooks (symmetric, `v1`)."""

from collections.abc import Mapping
from datetime import UTC, datetime

from standardwebhooks.webhooks import EmptyWebhookSecretError, Webhook

from reach_cli.core.errors import ReachError, Unauthorized
from reach_cli.core.secrets import Secret
from reach_cli.resilience.signatures import require_fresh, require_match


def sign(secret: Secret, webhook_id: str, body: bytes, now: float) -> dict[str, str]:
    """The headers of one attempt. Retries keep the id and take a new time."""
    return {
        "content-type": "application/json",
        "webhook-id": webhook_id,
        "webhook-timestamp": str(int(now)),
        "webhook-signature": _signature(secret, webhook_id, body, int(now)),
    }


def verify(secret: Secret, headers: Mapping[str, str], body: bytes, now: float) -> str:
    """The `webhook-id` to deduplicate on. Header names are looked up in lower case."""
    webhook_id = headers.get("webhook-id")
    if not webhook_id:
        raise Unauthorized("the webhook-id header is missing")
    timestamp = require_fresh(headers.get("webhook-timestamp"), now)
    offered = headers.get("webhook-signature", "").split()
    require_match(_signature(secret, webhook_id, body, timestamp), *offered)
    return webhook_id


def _signature(secret: Secret, webhook_id: str, body: bytes, timestamp: int) -> str:
    try:
        signer = Webhook(secret.get())
    except (ValueError, EmptyWebhookSecretError):
        raise ReachError(
            "a webhook secret is whsec_ followed by base64, and this one is not",
            help='make one: echo "whsec_$(openssl rand -base64 32)"',
            place=secret.place,
        ) from None
    return signer.sign(webhook_id, datetime.fromtimestamp(timestamp, UTC), body)
