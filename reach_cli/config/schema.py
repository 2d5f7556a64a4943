"""JSON Schema for editors, which type YAML's values before they check them."""

from typing import Any

from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core import core_schema

from reach_cli.config.agent import Agent
from reach_cli.config.declaration import Declaration
from reach_cli.config.scenario import Scenario
from reach_cli.config.settings import Settings
from reach_cli.config.tool import Tool
from reach_cli.config.workflow import Workflow

FILE_KINDS: dict[str, type[Declaration]] = {
    "settings": Settings,
    "agent": Agent,
    "tool": Tool,
    "workflow": Workflow,
    "scenario": Scenario,
}

_VARIABLE = {"type": "string", "pattern": r"\$\{.+\}"}
_SHORTHANDS: dict[str, Any] = {"string": "", "array": []}


def json_schema(kind: type[Declaration]) -> dict[str, Any]:
    schema = kind.model_json_schema(schema_generator=_AsPeopleTypeIt)
    return {"$schema": _AsPeopleTypeIt.schema_dialect, **schema}


class _AsPeopleTypeIt(GenerateJsonSchema):
    ignored_warning_kinds = {"skipped-choice", "non-serializable-default"}  # noqa: RUF012

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def str_schema(self, schema: core_schema.StringSchema) -> JsonSchemaValue:
        # 12306 and 1.10 stay text in a text field.
        return super().str_schema(schema) | {"type": ["string", "number", "boolean"]}

    def int_schema(self, schema: core_schema.IntSchema) -> JsonSchemaValue:
        return {"anyOf": [super().int_schema(schema), _VARIABLE]}

    def float_schema(self, schema: core_schema.FloatSchema) -> JsonSchemaValue:
        return {"anyOf": [super().float_schema(schema), _VARIABLE]}

    def bool_schema(self, schema: core_schema.BoolSchema) -> JsonSchemaValue:
        return {"anyOf": [super().bool_schema(schema), {"enum": ["yes", "no"]}, _VARIABLE]}

    def model_schema(self, schema: core_schema.ModelSchema) -> JsonSchemaValue:
        described = super().model_schema(schema)
        described["patternProperties"] = {"^x-": {}}
        kind = schema["cls"]
        # `properties` and `required` hold only for objects, so a shorthand just adds its type.
        short = [
            name
            for name, empty in _SHORTHANDS.items()
            if isinstance(kind.from_shorthand(empty), dict)
        ]
        return described | {"type": ["object", *short] if short else "object"}
