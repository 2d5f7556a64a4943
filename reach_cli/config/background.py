"""The `background:` section of reach.yaml."""

from typing import Self

from pydantic import Field, NonNegativeInt, PositiveInt, field_validator, model_validator

from reach_cli.config.declaration import Declaration, Seconds, SecretText, Texts


class Callbacks(Declaration):
    secret: SecretText = Field(description="Signs each callback: `whsec_...`.")
    allowed_hosts: Texts = Field(
        description="Where a `callback_url` may point: `host`, `*.domain`, `host:port`, `host:*`."
    )
    retries: NonNegativeInt = Field(3, description="Further attempts after a failed one.")
    retry_after: Seconds = Field(600, description="The time between two attempts.")

    @field_validator("allowed_hosts")
    @classmethod
    def _are_hosts(cls, hosts: tuple[str, ...]) -> tuple[str, ...]:
        for host in hosts:
            if "/" in host:
                raise ValueError(f'"{host}" is not a host; leave out the scheme and the path')
        return hosts

    @model_validator(mode="after")
    def _fits_the_outbox(self) -> Self:
        if self.retries * self.retry_after >= 3600:
            raise ValueError("a callback is queued for an hour at most; lower `retry_after`")
        return self


class Background(Declaration):
    time_budget: Seconds = Field(
        45, description="A turn that takes longer answers 202 and goes on."
    )
    concurrency: PositiveInt = Field(100, description="Turns that one process runs at once.")
    queue_limit: PositiveInt = Field(
        10_000, description="With this many turns unfinished, background ones are refused."
    )
    freshness: Seconds = Field(300, description="A turn that waits longer ends as `expired`.")
    freshness_by_channel: dict[str, Seconds] = Field(
        {}, description="Replaces `freshness` for the channels named."
    )
    merge_window: Seconds = Field(
        0, description="A message waits this long for more, and a burst is answered once."
    )
    callbacks: Callbacks | None = Field(None, description="Without it no callback is sent.")
