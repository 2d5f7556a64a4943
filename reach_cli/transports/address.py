"""Where a call goes, and how long it may take."""

from collections.abc import Awaitable, Mapping
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass, field
from typing import Any

from reach_cli.resilience.http import Http, Incoming
from reach_cli.resilience.response import Response


@dataclass(frozen=True, slots=True)
class Address:
    """Times are in seconds."""

    peer: str
    url: str = field(repr=False)
    headers: Mapping[str, str] = field(repr=False)
    timeout: float
    first_token_timeout: float
    stream_timeout: float

    def post(self, http: Http, body: Any, headers: Mapping[str, str]) -> Awaitable[Response]:
        return http.request(
            "POST",
            self.url,
            peer=self.peer,
            timeout=self.timeout,
            headers={"Accept": "application/json", **headers, **self.headers},
            json=body,
        )

    def stream(
        self, http: Http, body: Any, headers: Mapping[str, str]
    ) -> AbstractAsyncContextManager[Incoming]:
        return http.stream(
            "POST",
            self.url,
            peer=self.peer,
            timeout=max(self.stream_timeout, self.timeout),
            patience=self.first_token_timeout,
            headers={"Accept": "text/event-stream, application/json", **headers, **self.headers},
            json=body,
        )
