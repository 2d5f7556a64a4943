"""A turn on its way through the pipeline."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field

from reach_cli.config.agent import Agent
from reach_cli.config.registry import Registry
from reach_cli.core.errors import ReachError
from reach_cli.core.reply import Reply, TextSink
from reach_cli.core.store import Statement
from reach_cli.core.turn import Failure, Status, Turn
from reach_cli.gateway.memory import Memory
from reach_cli.gateway.scoring import Scorer
from reach_cli.gateway.services import Services
from reach_cli.store.records.sessions import StoredSession
from reach_cli.store.records.turns import Claim


@dataclass(slots=True)
class Run:
    turn: Turn
    services: Services
    scorer: Scorer
    registry: Registry
    """The scorer's. Both are fixed when the turn starts, so that it sees one throughout."""
    text: str
    """What the agent is asked: the message, or the one that a picked suggestion was for."""
    on_text: TextSink | None = None
    on_notice: TextSink | None = None
    session: StoredSession = field(default_factory=StoredSession)
    memory: Memory | None = None
    """None until the turn's place in the session has come."""
    claim: Claim | None = None
    replies: list[tuple[Agent, Reply]] = field(default_factory=list)
    """One from each agent on the way; the last is the answer."""
    pieces: list[str] = field(default_factory=list)
    """What the last agent has sent through `on_text`."""
    wants_human: str | None = None
    """Why a person should take over: `fallback`, `handoff` or `failure`."""
    ended: bool = False
    save_session: Statement | None = None
    also_write: list[Statement] = field(default_factory=list)
    """Committed with the turn's outcome, or not at all."""
    afterwards: list[Callable[[], Awaitable[object]]] = field(default_factory=list)
    """Started after that commit, off the reply's path. A crash may skip them."""

    @property
    def streamed(self) -> str:
        return "".join(self.pieces)

    @property
    def recalled(self) -> Memory:
        """The memory, for the stages that come after `recall`."""
        if self.memory is None:
            raise RuntimeError("the session has not been recalled yet")
        return self.memory

    def end(self, status: Status, answer: str | None = None) -> None:
        """Skip the remaining answering stages. `pending` leaves the turn to be settled later."""
        self.turn.status, self.ended = status, True
        if answer is not None:
            self.turn.answer = answer

    def fail(self, error: ReachError, status: Status = Status.FAILED) -> None:
        """End with an error. Only what the user has already seen remains of the answer."""
        self.turn.failure = failure = Failure.of(error)
        place = str(error.place) if error.place else None
        self.turn.record("error", code=failure.code, detail=failure.detail, place=place)
        self.turn.attachments = ()
        self.end(Status.PARTIAL if self.streamed else status, self.streamed)


Stage = Callable[[Run], Awaitable[None] | None]
