"""The `channels:` key of an agent file: how the agent is called."""

from typing import Any, Literal

from pydantic import Field, NonNegativeInt, PositiveInt

from reach_cli.config.declaration import (
    Declaration,
    EnvText,
    JsonObject,
    RateLimit,
    Seconds,
    SecretText,
)


class Endpoint(Declaration):
    url: EnvText | None = Field(None, description="Its URL; the transport's when absent.")
    weight: float = Field(1, description="Its share of the sessions; 0 gives it none.")
    version: str | None = Field(None, description="The agent's version there, for `reach stats`.")
    model: EnvText | None = Field(None, description="`openai` only: the model used there.")
    api_key: SecretText | None = Field(None, description="Replaces the transport's key.")

    @classmethod
    def from_shorthand(cls, value: Any) -> Any:
        return {"url": value} if isinstance(value, str) else value


class Transport(Declaration):
    type: Literal["http", "openai", "a2a"] = Field("http", description="The protocol.")
    endpoint: EnvText | None = Field(
        None, description="The agent's URL: absolute, or relative to `registry.base_url`."
    )
    endpoints: tuple[Endpoint, ...] = Field((), description="Several URLs that share the traffic.")
    api_key: SecretText | None = Field(None, description="Sent as a bearer token.")
    headers: dict[str, SecretText] = Field({}, description="Sent with every call.")
    timeout_ms: PositiveInt = Field(
        5000, description="How long one attempt may take; in a stream, how long it may be silent."
    )
    streams: bool = Field(
        False,
        description="`http` only: users see each `delta` at once, so the agent must send none of a"
        " reply that it will mark `needs_review`.",
    )
    first_token_timeout_ms: PositiveInt | None = Field(
        None, description="How long a stream may take to begin; `timeout_ms` when absent."
    )
    stream_timeout_ms: PositiveInt = Field(120_000, description="How long a stream may last.")
    retries: NonNegativeInt = Field(2, description="Further attempts after a passing fault.")
    retry_wait: Seconds = Field(0.2, description="The longest first pause; later ones double.")
    idempotent: bool = Field(False, description="A call that may have arrived can be repeated.")
    health_path: str | None = Field(
        None, description="A path on the endpoint's host that answers 2xx while it is well."
    )
    model: EnvText | None = Field(None, description="`openai` only: the model's name.")
    system_prompt: str = Field("", description="`openai` only: the agent's instructions.")
    parameters: JsonObject = Field(
        {}, description="`openai` only: added to each request, such as `temperature`."
    )
    max_steps: PositiveInt = Field(8, description="`openai` with tools: model calls in one turn.")
    time_budget: Seconds = Field(45, description="`openai` with tools: time for the whole loop.")
    quota: RateLimit | None = Field(
        None, description="`openai` only: the provider's limit on requests, under which calls wait."
    )
    token_quota: RateLimit | None = Field(
        None, description="`openai` only: the same for tokens, such as `200000/min`."
    )
    priority: int = Field(0, description="`openai` only: higher goes first under those quotas.")
