"""The `state:`, `registry:` and `observability:` sections of reach.yaml."""

from pydantic import Field

from reach_cli.config.declaration import Declaration, EnvText, Seconds


class State(Declaration):
    url: EnvText | None = Field(None, description="A Postgres URL; SQLite when absent.")
    redis_url: EnvText | None = Field(None, description="Shares limits and hints among replicas.")
    keep_traces: Seconds = Field(7 * 86400, description="How long finished turns are kept.")


class RegistrySource(Declaration):
    local_dir: str = Field("./agents", description="The folder of agent files.")
    base_url: EnvText | None = Field(None, description="What relative endpoints resolve against.")


class Observability(Declaration):
    pass
