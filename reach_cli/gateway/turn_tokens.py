"""The token with which an agent calls reach back. It names a turn, which must still be running."""

import base64
import hashlib
import hmac
from collections.abc import Sequence

from reach_cli.core.errors import Unauthorized

PREFIX = "reach-turn."


class TurnTokens:
    def __init__(self, key: bytes) -> None:
        self._key = key

    def _signature(self, claims: str) -> str:
        return hashlib.blake2b(claims.encode(), key=self._key, digest_size=20).hexdigest()

    def issue(self, turn_id: str, path: Sequence[str]) -> str:
        claims = base64.urlsafe_b64encode("\n".join((turn_id, *path)).encode()).decode()
        return f"{PREFIX}{claims}.{self._signature(claims)}"

    def read(self, token: str) -> tuple[str, list[str]]:
        """The turn's id, and the agents that have held the message; the last has the token."""
        claims, _, signature = token.removeprefix(PREFIX).partition(".")
        if not hmac.compare_digest(signature.encode(), self._signature(claims).encode()):
            raise Unauthorized("the turn token is not one that this gateway signed")
        turn_id, *path = base64.urlsafe_b64decode(claims).decode().split("\n")
        return turn_id, path
