"""An HTTP answer, and what its status says about the call."""

import math
import time
from codecs import BOM_UTF8
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from typing import Any

import orjson

from reach_cli.core.errors import CallFailed


@dataclass(frozen=True, slots=True)
class Response:
    peer: str
    """Who answered, as errors name them: `agent "billing"`."""
    status: int
    headers: Mapping[str, str]
    """Names match in any letter case."""
    body: bytes

    @property
    def ok(self) -> bool:
        return 200 <= self.status < 300

    @property
    def retry_after(self) -> float | None:
        text = self.headers.get("Retry-After", "")
        with suppress(ValueError):
            return max(float(text), 0) if math.isfinite(float(text)) else None
        with suppress(ValueError, OverflowError):
            return max(parsedate_to_datetime(text).timestamp() - time.time(), 0)
        return None

    def json(self) -> Any:
        return parse_json(self.body.removeprefix(BOM_UTF8), self.peer)


def parse_json(content: bytes | str, peer: str) -> Any:
    try:
        return orjson.loads(content)
    except orjson.JSONDecodeError as error:
        raise CallFailed(f"{peer} answered with something that is not JSON: {error.msg}") from None


class BadStatus(CallFailed):
    """The body stays out of the message, since it may hold anything."""

    def __init__(self, response: Response) -> None:
        status, retry_after = response.status, response.retry_after
        # A proxy also answers 502, 503 or 504 when the call behind it was cut half-way. Only
        # a 503 that says when to come back is a refusal. 409 may mean "already running".
        refused = (
            (400 <= status < 500 and status != 409)
            or status in (301, 307, 308, 501)
            or (status == 503 and retry_after is not None)
        )
        super().__init__(
            f"{response.peer} answered HTTP {status}",
            maybe_sent=not refused,
            passing=status in (408, 425, 429) or (status >= 500 and status != 501),
            help="redirects are not followed: use the final URL" if 300 <= status < 400 else None,
            retry_after=retry_after,
        )
        self.response = response
