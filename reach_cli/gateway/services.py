"""The process-long parts that stages, jobs and endpoints work with."""

from collections.abc import Callable
from dataclasses import dataclass, field

from reach_cli.config.model import ModelSettings
from reach_cli.core.bus import Bus
from reach_cli.core.chat_model import ChatModel
from reach_cli.core.clock import Clock
from reach_cli.core.jobs import Jobs
from reach_cli.core.sender import Sender
from reach_cli.core.store import Store
from reach_cli.core.tasks import Tasks
from reach_cli.core.turn import Turn
from reach_cli.gateway.dispatch.dispatcher import Dispatcher
from reach_cli.gateway.turn_tokens import TurnTokens
from reach_cli.resilience.outbound import Outbound
from reach_cli.store.records.leases import Lease
from reach_cli.tools.toolbox import Toolbox
from reach_cli.workflows.actions.actions import Actions


@dataclass
class Services:
    store: Store
    clock: Clock
    bus: Bus
    lease: Lease
    outbound: Outbound
    dispatcher: Dispatcher
    jobs: Jobs
    toolbox: Toolbox
    actions: Actions
    tokens: TurnTokens
    chat_model: Callable[[ModelSettings], ChatModel]
    tasks: Tasks = field(default_factory=Tasks)
    senders: dict[str, Sender] = field(default_factory=dict)
    """Who takes the outbox messages that are for no channel."""
    observers: list[Callable[[Turn], None]] = field(default_factory=list)
    settle_observers: list[Callable[[Turn, int], None]] = field(default_factory=list)
    """Given a turn with a later outcome, and how many of its events there were before."""
    """Told of each turn once its outcome is stored."""
