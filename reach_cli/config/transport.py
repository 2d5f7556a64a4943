"""The `channels:` key of an agent file: how the agent is called."""

from typing import Literal

from pydantic import Field, NonNegativeInt, PositiveInt

from reach_cli.config.declaration import Declaration, EnvText, SecretText


class Endpoint(Declaration):
    url: EnvText = Field(description="Absolute, or relative to `registry.base_url`.")
    weight: float = Field(1, description="Its share of the sessions.")
    version: str | None = Field(None, description="The agent's version there, for `reach stats`.")
    model: EnvText | None = Field(None, description="`openai` only: the model used there.")
    api_key: SecretText | None = Field(None, description="Replaces the transport's key.")


class Transport(Declaration):
    type: Literal["http", "openai", "a2a"] = Field("http", description="The protocol.")
    endpoint: EnvText | None = Field(None, description="The agent's URL.")
    endpoints: tuple[Endpoint, ...] = Field((), description="Several URLs that share the traffic.")
    api_key: SecretText | None = Field(None, description="Sent as a bearer token.")
    headers: dict[str, SecretText] = Field({}, description="Sent with every call.")
    timeout_ms: PositiveInt = Field(5000, description="How long one attempt may take.")
    retries: NonNegativeInt = Field(2, description="Further attempts after a passing fault.")
    idempotent: bool = Field(False, description="A call that may have arrived can be repeated.")
    model: EnvText | None = Field(None, description="`openai` only: the model's name.")
    system_prompt: str = Field("", description="`openai` only: the agent's instructions.")
