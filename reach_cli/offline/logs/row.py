"""One row of a query log."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from reach_cli.core.decision import DEFAULT_CALLER, Conversation, RoutingContext
from reach_cli.core.decoding import SAVE_AS_UTF8
from reach_cli.core.message import API_CHANNEL, Message

UNDECODED = re.compile("[\ud800-\udfff]")
"""What stands in a cell for bytes that did not decode."""
NAME_THE_ENCODING = f"{SAVE_AS_UTF8}, or name its --encoding, such as cp1252 or big5"
CONTEXT_COLUMNS = ("caller", "channel", "tenant", "metadata")
_WRITTEN = ("expected_agent", "expected_capability", "session_id", *CONTEXT_COLUMNS)
_DEFAULTS = {"caller": DEFAULT_CALLER, "channel": API_CHANNEL}


class BadRow(Exception):
    """Why one row cannot be used. The rest of its file still can."""


Record = tuple[int, Mapping[str, Any] | BadRow]
"""A row's number in its file, and its cells under the file's own column names."""


@dataclass(slots=True)
class LogRow:
    query: str
    source: str = ""
    number: int = 0
    """The line on which it starts, or its row in a sheet."""
    expected_agent: str | None = None
    """NO_AGENT when no agent should get it; None when it has no label."""
    expected_capability: str | None = None
    session_id: str = ""
    caller: str = DEFAULT_CALLER
    channel: str = API_CHANNEL
    tenant: str = ""
    metadata: dict[str, Any] = field(default_factory=dict)
    timestamp: float | None = None
    named: tuple[str | None, str | None] = (None, None)
    """The capability and the agent that it asked for by name. Only the store has these four."""
    asked_question: bool = False
    """Its answer ended in a question."""
    hint: str | None = None
    """The agent that the traffic itself points to, or NO_AGENT. Never counted as a label."""
    rejected_agent: str | None = None
    """An agent that feedback called wrong without naming the right one."""

    @property
    def place(self) -> str:
        return f"{self.source}:{self.number}" if self.number else self.source

    @property
    def session(self) -> tuple[str, ...]:
        """What keeps conversations apart, as in the gateway."""
        return (self.session_id, self.caller, self.channel, self.tenant)

    def cells(self) -> dict[str, Any]:
        """The row as a log holds it, without the columns that have their defaults."""
        cells = ((column, getattr(self, column)) for column in _WRITTEN)
        return {"query": self.query} | {
            column: cell for column, cell in cells if cell and cell != _DEFAULTS.get(column)
        }

    def context(self, conversation: Conversation) -> RoutingContext:
        tenant = self.tenant or None
        return RoutingContext(
            self.caller, self.channel, tenant, self.metadata, *self.named, conversation
        )

    def message(self) -> Message:
        return Message(
            self.query,
            self.session_id,
            tenant=self.tenant,
            caller=self.caller,
            channel=self.channel,
            capability=self.named[0],
            agent=self.named[1],
            metadata=self.metadata,
        )
