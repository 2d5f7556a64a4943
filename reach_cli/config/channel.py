"""The `channels:` and `human:` sections of reach.yaml."""

from pydantic import ConfigDict, Field

from reach_cli.config.declaration import Declaration


class ChannelAccount(Declaration):
    model_config = ConfigDict(extra="allow")

    type: str = Field(description="The platform.")


class Human(Declaration):
    pass
