"""The `events:` section of reach.yaml, and an event in a scenario."""

from typing import Self

from pydantic import Field, model_validator

from reach_cli.config.declaration import Declaration, EnvText, JsonObject, Seconds, SecretText
from reach_cli.config.tool import JmesPath


class Poll(Declaration):
    url: EnvText = Field(description="Answers a GET with the events after a cursor.")
    headers: dict[str, SecretText] = Field({}, description="Sent with every request.")
    items: JmesPath = Field("events", description="JMESPath of the answer's list of events.")
    next: JmesPath = Field("cursor", description="JMESPath of the answer's cursor.")
    parameter: str = Field("cursor", description="The query parameter that sends it back.")
    timeout: Seconds = Field(60, description="Longer than the source holds a request open.")
    interval: Seconds = Field(1, description="The least time between requests that find nothing.")


class EventSource(Declaration):
    secret: SecretText | None = Field(
        None, description="Takes Standard Webhooks at `/webhook/events/{name}`: `whsec_...`."
    )
    poll: Poll | None = Field(None, description="Fetches events by long polling.")
    id: JmesPath | None = Field(
        None, description="JMESPath of an event's own id. A webhook has `webhook-id` without it."
    )
    type: JmesPath = Field("type", description="JMESPath of an event's type.")
    key: JmesPath | None = Field(
        None, description="JMESPath of what an event is about, which a waiting step names."
    )
    user_id: JmesPath | None = Field(None, description="JMESPath of the user that it concerns.")
    tenant: JmesPath | None = Field(None, description="JMESPath of that user's tenant.")
    shared: bool = Field(
        False, description="Without `tenant`: its events may wake the runs of every tenant."
    )

    @model_validator(mode="after")
    def _can_arrive(self) -> Self:
        if self.secret is None and self.poll is None:
            raise ValueError("no event can arrive; give `secret` for a webhook, or `poll`")
        if self.poll and self.id is None:
            raise ValueError("polled events cannot be told apart; give `id`, the path of their id")
        return self


class ScriptedEvent(Declaration):
    source: str = Field(description="One of the `events` in reach.yaml.")
    data: JsonObject = Field(description="The event, as its source would send it.")
