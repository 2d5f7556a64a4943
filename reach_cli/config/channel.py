"""The `channels:` and `human:` sections of reach.yaml."""

from functools import cache, reduce
from operator import or_
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import ConfigDict, Field, PlainSerializer, PlainValidator, field_validator

from reach_cli.config.accounts import BUILT_IN, Account, Destination
from reach_cli.config.declaration import Declaration, Texts
from reach_cli.core.errors import did_you_mean

if TYPE_CHECKING:
    from importlib.metadata import EntryPoint


@cache
def installed_channels() -> dict[str, "EntryPoint"]:
    from importlib.metadata import entry_points

    return {entry.name: entry for entry in entry_points(group="reach.channels")}


class _UnknownAccount(Declaration):
    """Only ever fails, so that the fault is reported at `type` and not at every other key."""

    model_config = ConfigDict(extra="ignore")

    type: str = Field(description="The platform, such as `slack`.")

    @field_validator("type")
    @classmethod
    def _refuse(cls, name: str) -> str:
        known = sorted(installed_channels())
        cure = did_you_mean(name, known) or f"use one of: {', '.join(known)}"
        raise ValueError(f'no channel of type "{name}" is installed; {cure}')


def _account(value: Any) -> Any:
    if isinstance(value, Account):
        return value
    name = str(value.get("type")) if isinstance(value, dict) else ""
    if name in BUILT_IN:
        return BUILT_IN[name].model_validate(value)
    plugin = installed_channels().get(name)
    return (plugin.load().settings_type if plugin else _UnknownAccount).model_validate(value)


ChannelAccount = Annotated[
    Account,
    PlainValidator(_account, json_schema_input_type=reduce(or_, BUILT_IN.values())),
    PlainSerializer(lambda account, info: account.model_dump(mode=info.mode)),
]


class Human(Declaration):
    enabled: bool | None = Field(
        None,
        description="People watch the inbox. Implied by any other key here, and by"
        " `fallback.action: human`.",
    )
    notify: Destination | None = Field(None, description="Told of each new case in the inbox.")
    phrases: Texts = Field((), description="More ways for a user to ask for a person.")
    on_failure: bool = Field(
        True, description="A turn that fails goes to a person, unless the agent has `on_failure`."
    )
    notice: str | None = Field(None, description="Tells the user that a person will answer.")
    review_patterns: Texts = Field((), description="A reply that matches one waits for approval.")
    review_notice: str | None = Field(None, description="Tells the user about that wait.")
