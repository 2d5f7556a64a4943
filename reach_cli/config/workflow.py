"""A workflow file, and the `background:` and `events:` sections of reach.yaml."""

from pydantic import Field

from reach_cli.config.declaration import Declaration, Seconds


class Workflow(Declaration):
    name: str = Field(description="How capabilities and commands name the workflow.")


class Background(Declaration):
    time_budget: Seconds = Field(
        45, description="A turn that takes longer answers 202 and goes on."
    )


class EventSource(Declaration):
    pass
