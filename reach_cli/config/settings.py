"""reach.yaml."""

from typing import Literal

from pydantic import Field, NonNegativeInt, PositiveInt

from reach_cli.config.background import Background
from reach_cli.config.channel import ChannelAccount, Human
from reach_cli.config.cluster import Observability, RegistrySource, State
from reach_cli.config.declaration import Declaration, RateLimit, Seconds, SecretText, Texts
from reach_cli.config.events import EventSource
from reach_cli.config.model import ModelSettings
from reach_cli.config.routing import Routing
from reach_cli.config.tool import Actions
from reach_cli.core.decision import DEFAULT_CALLER

Role = Literal["user", "reader", "approver", "admin"]


class ApiKey(Declaration):
    key: SecretText = Field(description="Sent as `Authorization: Bearer`.")
    name: str | None = Field(None, description="Recorded with approvals; the caller when absent.")
    caller: Texts = Field(
        (DEFAULT_CALLER,), description="Who it may speak as; `*` matches any text."
    )
    role: Role = Field("user", description="What it may do.")
    tenant: str | None = Field(None, description="Confines the key to one tenant.")
    read_only: bool = Field(False, description="Its turns cannot cause a write.")
    may_register: Texts = Field((), description="Agents that it may register and report alive.")


class Server(Declaration):
    host: str = Field("127.0.0.1", description="Anything but loopback needs `api_keys`.")
    port: int = Field(8700, ge=0, le=65535, description="0 picks a free one.")
    api_keys: tuple[ApiKey, ...] = Field((), description="With none, only local callers get in.")
    log_format: Literal["logfmt", "json"] = Field("logfmt", description="The server's log lines.")
    drain_timeout: Seconds = Field(30, description="How long running turns get after SIGTERM.")


class Safety(Declaration):
    max_hops: NonNegativeInt = Field(3, description="How often a message may be handed on.")
    loop_detection: bool = Field(True, description="Stop a message that comes back to an agent.")
    trace_id_header: str = Field("x-reach-trace", description="Carries the trace id in and out.")
    caller_rate_limit: RateLimit | None = Field(None, description="Turns for each caller.")


class Sessions(Declaration):
    recent_turns: PositiveInt = Field(6, description="How many turns are kept word for word.")
    recent_turns_by_channel: dict[str, PositiveInt] = Field(
        {}, description="The same for single channels, such as `{tickets: 20}`."
    )
    keep_recent: Seconds = Field(1800, description="How long they outlast the last turn.")
    keep_summary: Seconds = Field(7 * 86400, description="The same for summary, facts and profile.")
    summary_model: ModelSettings | None = Field(
        None, description="Writes the rolling summary; without one it is extracted."
    )


class Lint(Declaration):
    ignore: Texts = Field((), description="Codes that `reach validate` leaves out.")


class Settings(Declaration):
    server: Server = Field(default_factory=Server)
    registry: RegistrySource = Field(default_factory=RegistrySource)
    routing: Routing = Field(default_factory=Routing)
    safety: Safety = Field(default_factory=Safety)
    sessions: Sessions = Field(default_factory=Sessions)
    background: Background = Field(default_factory=Background)
    actions: Actions = Field(default_factory=Actions)
    events: dict[str, EventSource] = Field({}, description="Outside systems that start workflows.")
    channels: dict[str, ChannelAccount] = Field({}, description="Served at `/webhook/{name}`.")
    human: Human = Field(default_factory=Human)
    state: State = Field(default_factory=State)
    observability: Observability = Field(default_factory=Observability)
    lint: Lint = Field(default_factory=Lint)
