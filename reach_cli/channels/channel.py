"""What a channel is. Built-in ones and other packages' register under `reach.channels` alike."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, Generic, Protocol, TypeVar, runtime_checkable

import orjson

from reach_cli.channels.markup.blocks import Block, card_blocks, parse
from reach_cli.config.accounts import Account
from reach_cli.config.channel import installed_channels
from reach_cli.core.bounds import ID_CHARACTERS
from reach_cli.core.errors import BadRequest, CallFailed, Invalid
from reach_cli.core.message import File
from reach_cli.core.rate import Rate
from reach_cli.core.reply import Attachment
from reach_cli.resilience.outbound import Outbound
from reach_cli.resilience.retry import backoff, may_repeat

A = TypeVar("A", bound=Account)

Address = dict[str, Any]
"""Where to send, as JSON. `to` names the chat, and `case_id` the inbox's case that a message to
staff is about. The other keys are the channel's own."""
Part = dict[str, Any]
"""One message on the platform, as JSON."""


@dataclass(frozen=True, slots=True)
class Request:
    method: str
    query: Mapping[str, str]
    headers: Mapping[str, str]
    """Names are in lower case."""
    body: bytes


@dataclass(frozen=True, slots=True)
class Answer:
    """The body of an HTTP 200."""

    body: bytes = b""
    media_type: str = "text/plain"

    @classmethod
    def json(cls, value: Any) -> "Answer":
        return cls(orjson.dumps(value), "application/json")


@dataclass(frozen=True, slots=True)
class Incoming:
    """A person's message."""

    id: str
    """The same in every redelivery."""
    user: str
    conversation: str
    text: str
    address: Address
    files: Sequence[File] = ()
    downloads: Sequence[File] = ()
    """Files that take the account's credentials to fetch; `url` is for `Channel.download`."""
    metadata: dict[str, Any] = field(default_factory=dict)
    read_only: bool = False
    """Nobody vouches for the sender, so the message may not cause a write."""

    def __post_init__(self) -> None:
        for name in ("id", "user", "conversation"):
            value = getattr(self, name)
            if not (0 < len(value) <= ID_CHARACTERS and value.isprintable()):
                raise BadRequest(f"the message has no usable {name}")


@dataclass(frozen=True, slots=True)
class HandedBack:
    """A person on the platform gave a conversation back to the bot."""

    conversation: str


@dataclass(frozen=True, slots=True)
class OnTicket:
    """Something happened in a ticket that reach opened for a case in the inbox."""

    case_id: str
    ticket: str
    is_resolved: bool = False
    reply: Incoming | None = None
    """What a person there wrote for the user."""


Event = Incoming | HandedBack | OnTicket | Answer | None
"""An Answer is sent back as it is, as for a URL check. None is acknowledged and ignored."""


@dataclass(frozen=True, slots=True)
class Content:
    markdown: str
    attachments: Sequence[Attachment] = ()

    def blocks(self, *but: Attachment) -> list[Block]:
        """The text, then every attachment that the channel does not send in a form of its own."""
        cards = [card_blocks(card) for card in self.attachments if card not in but]
        return [block for blocks in (parse(self.markdown), *cards) for block in blocks]


class Throttled(CallFailed):
    """The platform wants fewer sends. The message waits, and uses up no retry."""

    def __init__(self, message: str, retry_after: float | None = None) -> None:
        super().__init__(message, maybe_sent=False, passing=True, retry_after=retry_after)


class CannotPush(CallFailed):
    """Nothing more can be sent until the user writes again."""

    def __init__(self, message: str) -> None:
        super().__init__(message, maybe_sent=False)


class Channel(ABC, Generic[A]):
    """One account on one platform. Making one reads no secret and calls nobody."""

    settings_type: ClassVar[type[Account]] = Account
    callers: ClassVar[str] = "im_user"
    """A sender is the caller `callers:account:user`."""
    has_distinctive_ids: ClassVar[bool] = False
    """No id of a user here could be taken for another system's, as a bare number could."""
    acknowledgement: ClassVar[Answer] = Answer()
    account_rate: ClassVar[Rate | None] = None
    """The platform's own limit; reach stays a third below it."""

    def __init__(self, name: str, settings: A, outbound: Outbound) -> None:
        self.name = name
        self.settings = settings
        self.outbound = outbound
        self.peer = f'channel "{name}"'

    @abstractmethod
    def verify(self, request: Request) -> Any:
        """The request's payload. Raises Unauthorized unless the platform sent it, and lately."""

    @abstractmethod
    def normalise(self, payload: Any) -> Event: ...

    @abstractmethod
    def render(self, content: Content) -> list[Part]:
        """Each part is within the platform's limit."""

    @abstractmethod
    async def send(self, address: Address, part: Part, key: str) -> None:
        """One attempt; `key` is the same in each. Raises CallFailed with an exact `maybe_sent`."""

    @abstractmethod
    async def register(self, url: str) -> str:
        """Point the platform at `url` if it allows that. Says what was done, or what to do."""

    async def check(self) -> str:
        """Try the credentials without sending anything, and say what was found."""
        return "its credentials cannot be tried without sending"

    def user_id(self, user: str) -> str:
        """What agents, tools and `reach forget` know one of the platform's users by."""
        return user if self.has_distinctive_ids else f"{self.name}:{user}"

    @property
    def takes_webhook(self) -> bool:
        return True

    @property
    def idempotent(self) -> bool:
        """Whether the platform drops a send whose `key` it has seen."""
        return False

    def retry_gap(self, error: CallFailed, attempt: int) -> float | None:
        if attempt > self.settings.retries or not may_repeat(error, idempotent=self.idempotent):
            return None
        return backoff(error, attempt, first_wait=self.settings.retry_wait, longest_wait=30)

    def chat_rate(self, address: Address) -> Rate | None:
        """The platform's own limit for this chat."""
        return None

    def address(self, to: str) -> Address:
        """For a message that answers none."""
        if not to:
            raise Invalid(f'a message on {self.peer} needs "to": the chat or user to send it to')
        return {"to": to.removeprefix(self.user_id(""))}

    def handover(self, *, to_person: bool) -> list[Part]:
        """What tells a platform with an inbox of its own that the conversation changes hands."""
        return []

    async def download(self, file: File) -> File:
        """One of a message's `downloads`, in a form that an agent can use."""
        return file


@dataclass(frozen=True, slots=True)
class Batch:
    payloads: Sequence[Any]
    cursor: str
    """Given to the next poll once the payloads are stored."""


@runtime_checkable
class Polled(Protocol):
    @property
    def poll_interval(self) -> float | None:
        """The pause after a poll that brought nothing; None if this account is not polled."""

    @property
    def source(self) -> str:
        """What is read, without any secret. Another source starts with an empty cursor."""

    async def poll(self, cursor: str) -> Batch:
        """The first cursor is empty."""


@runtime_checkable
class AnswersInline(Protocol):
    """A platform that takes a reply as the webhook's answer, and rations those sent later."""

    inline_seconds: ClassVar[float]

    @property
    def allowance(self) -> int:
        """How many parts may be sent after each message of the user."""

    def inline(self, parts: Sequence[Part]) -> tuple[Part, int]:
        """As many of the parts as make one reply, and their number."""

    def with_note(self, part: Part | None, note: str) -> Part:
        """A short line, alone or below a part; parts leave room for one."""

    def answer(self, address: Address, part: Part) -> Answer: ...


def open_channel(name: str, settings: Account, outbound: Outbound) -> Channel[Any]:
    channel: Channel[Any] = installed_channels()[settings.type].load()(name, settings, outbound)
    return channel
