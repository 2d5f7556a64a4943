"""How a tool's stand-in answers in a scenario."""

from typing import Annotated, Any

from pydantic import BeforeValidator, Field, field_validator

from reach_cli.config.declaration import Declaration, JsonValue

_FAULTS = ("timeout", "down", "cut")


class ScriptedAnswer(Declaration):
    result: JsonValue = Field(None, description="What it answers; `result.example` when absent.")
    error: str | None = Field(
        None, description="Fail instead: `timeout`, `down`, `cut` or an HTTP status."
    )

    @field_validator("error")
    @classmethod
    def _is_a_fault(cls, error: str) -> str:
        return checked_fault(error, _FAULTS)


class ScriptedTool(ScriptedAnswer):
    precheck: ScriptedAnswer | None = Field(None, description="Absent, the precheck passes.")
    status_lookup: ScriptedAnswer | None = Field(
        None, description="Absent, the lookup finds that the write took effect."
    )


def checked_fault(error: str, named: tuple[str, ...]) -> str:
    if error not in named and not (error.isdecimal() and 300 <= int(error) < 600):
        raise ValueError(f'"{error}" is not a fault; use {", ".join(named)} or a status: 500')
    return error


def as_attempts(value: Any) -> Any:
    return value if isinstance(value, list) else [{} if value is None else value]


ToolAttempts = Annotated[
    tuple[ScriptedTool, ...],
    BeforeValidator(as_attempts, json_schema_input_type=ScriptedTool | list[ScriptedTool]),
    Field(min_length=1),
]
"""One answer for each call in turn; the last stands for any more."""
