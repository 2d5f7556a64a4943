"""The `state:`, `registry:` and `observability:` sections of reach.yaml."""

from pydantic import Field

from reach_cli.config.accounts import Destination
from reach_cli.config.declaration import Declaration, EnvText, Probability, Seconds, SecretText


class State(Declaration):
    url: EnvText | None = Field(None, description="A Postgres URL; SQLite when absent.")
    redis_url: EnvText | None = Field(None, description="Shares limits and hints among replicas.")
    keep_traces: Seconds = Field(7 * 86400, description="How long finished turns are kept.")


class RegistrySource(Declaration):
    local_dir: str = Field("./agents", description="The folder of agent files.")
    base_url: EnvText | None = Field(None, description="What relative endpoints resolve against.")
    remote: bool = Field(
        False, description="Serve the version last pushed to the store, not this folder's files."
    )


class Otlp(Declaration):
    endpoint: EnvText = Field(description="An OTLP/HTTP receiver, such as http://localhost:4318.")
    headers: dict[str, SecretText] = Field({}, description="Sent with every export.")
    service_name: str = Field("reach", description="The spans' `service.name`.")
    sample: Probability = Field(1, description="The share of traces kept, unless a caller decided.")
    include_text: bool = Field(False, description="Put messages and answers in the spans.")


class Observability(Declaration):
    otlp: Otlp | None = Field(None, description="Where OpenTelemetry spans go.")
    alerts: Destination | None = Field(None, description="The chat that is told of trouble.")
