"""What every player does alike: keep a screen, hold its limits, and fail when told to."""

import zlib
from abc import ABC, abstractmethod
from collections import defaultdict, deque
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar

import orjson

from reach_cli.channels.channel import Request
from reach_cli.config.scenario import PlatformFault
from reach_cli.core.clock import Clock
from reach_cli.core.rate import Rate

FILE = b"\x89PNG played"


@dataclass(frozen=True, slots=True)
class Said:
    number: int
    """Makes the platform's id for it."""
    user: str
    text: str
    group: str = ""
    with_file: bool = False
    by_bot: bool = False


@dataclass(frozen=True, slots=True)
class Shown:
    chat: str
    text: str
    sent: Any = field(repr=False)
    """As the platform received it."""


@dataclass(frozen=True, slots=True)
class Served:
    """An answer of the platform's API; `body` is JSON, or a file's bytes."""

    body: Any
    status: int = 200
    headers: Mapping[str, str] = field(default_factory=dict)

    @property
    def content(self) -> bytes:
        return self.body if isinstance(self.body, bytes) else orjson.dumps(self.body)


class Cut(Exception):
    """The connection is to be dropped."""


NOT_FOUND = Served(b"Not Found", 404)
A_FILE = Served(FILE, headers={"Content-Type": "image/png"})


class Player(ABC):
    credentials: ClassVar[Mapping[str, Any]]
    """Made-up settings for the channel that talks to this player."""
    deadline: ClassVar[float] = 5
    deliveries: ClassVar[int] = 3
    """How often a message comes when the platform thinks that it was missed."""
    chat_rate: ClassVar[Rate | None] = None
    accepted: ClassVar[Served]
    errors: ClassVar[Mapping[str, Served]]
    """For each PlatformFault but `cut`, and for `too_long`."""

    def __init__(self, clock: Clock, api_base: str) -> None:
        self.clock, self.api_base = clock, api_base
        self.screen: list[Shown] = []
        self.refusals: list[str] = []
        self.next_fault: Callable[[], PlatformFault | None] = lambda: None
        self.keeps_rates = True
        self.tokens_issued = 0
        self._token: str | None = None
        self._keys: set[str] = set()
        self._sends: dict[str, deque[float]] = defaultdict(deque)

    @abstractmethod
    def request(self, said: Said) -> Request:
        """The webhook's request, signed now."""

    @abstractmethod
    def api(self, path: str, call: Request) -> Served: ...

    def hear(self, said: Said, answer: bytes) -> None:  # noqa: B027
        """Take the body of the webhook's answer."""

    def fail(self, *faults: PlatformFault) -> None:
        """The next sends go wrong in these ways."""
        left = deque(faults)
        self.next_fault = lambda: left.popleft() if left else None

    def _issue_token(self) -> str:
        """Like the platforms, it gives the same token for as long as that is valid."""
        self.tokens_issued += 1
        self._token = self._token or f"played-access-token-{self.tokens_issued}"
        return self._token

    def _takes(self, token: str | None) -> bool:
        return token is not None and token == self._token

    def _show(
        self, shown: Shown, *, allowed: bool = True, fits: bool = True, key: str = ""
    ) -> Served:
        fault = self.next_fault() if allowed else "token_expired"
        if fault == "token_expired" and allowed:
            self._token = None
        if fault and fault != "cut":
            return self._refuse(fault)
        if not fits:
            return self._refuse("too_long")
        if self._is_over_rate(shown.chat):
            return self._refuse("rate_limit")
        if not key or key not in self._keys:
            self._keys.add(key)
            self.screen.append(shown)
        if fault:
            self.refusals.append("cut: the message arrived, and the answer to it was lost")
            raise Cut
        return self.accepted

    def _refuse(self, error: str) -> Served:
        served = self.errors[error]
        self.refusals.append(f"{error}: {served.status} {served.content.decode()}".strip())
        return served

    def _is_over_rate(self, chat: str) -> bool:
        if not (self.chat_rate and self.keeps_rates):
            return False
        sends, now = self._sends[chat], self.clock.now()
        while sends and sends[0] <= now - self.chat_rate.seconds:
            sends.popleft()
        if len(sends) >= self.chat_rate.count:
            return True
        sends.append(now)
        return False

    @property
    def _seconds(self) -> str:
        return str(int(self.clock.now()))


def number_for(name: str) -> int:
    """For a platform whose ids are numbers."""
    return zlib.crc32(name.encode())
