"""A tool file, and the `actions:` section of reach.yaml."""

from pydantic import Field

from reach_cli.config.declaration import Declaration


class Tool(Declaration):
    name: str = Field(description="How agents name the tool.")


class Actions(Declaration):
    enabled: bool = Field(False, description="Write tools run only while this is true.")
