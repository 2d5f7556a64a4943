"""A tool's `parameters` as a model sees them and as arguments are checked against them."""

from functools import lru_cache
from typing import TYPE_CHECKING, Any

import orjson

from reach_cli.config.tool import Tool

if TYPE_CHECKING:
    from jsonschema_rs import Validator

_ON_UNDECLARED = {"additionalProperties", "unevaluatedProperties"}


def offered_schema(tool: Tool) -> dict[str, Any]:
    """The arguments that a model may give, which leaves out the bound ones."""
    schema = {"type": "object", **tool.parameters}
    for keyword in ("properties", "required"):
        part = schema.get(keyword)
        if isinstance(part, dict):
            schema[keyword] = {name: part[name] for name in part if name not in tool.bind}
        elif isinstance(part, list):
            schema[keyword] = [name for name in part if name not in tuple(tool.bind)]
    return schema


def takes_any_argument(tool: Tool) -> bool:
    """Whether the schema lists no properties, or has its own word on the undeclared ones."""
    return "properties" not in tool.parameters or bool(_ON_UNDECLARED & tool.parameters.keys())


def arguments_validator(tool: Tool) -> "Validator":
    """Raises ValueError for a bad schema."""
    schema = offered_schema(tool)
    if not takes_any_argument(tool):
        # An argument that nobody declared could be `user_id` or `admin`.
        required = schema.get("required")
        if isinstance(required, list) and isinstance(schema["properties"], dict):
            schema["properties"] = dict.fromkeys(map(str, required), True) | schema["properties"]
        schema["unevaluatedProperties"] = False
    return schema_validator(schema)


def schema_validator(schema: dict[str, Any]) -> "Validator":
    return _compiled(orjson.dumps(schema))


@lru_cache(maxsize=4096)
def _compiled(schema: bytes) -> "Validator":
    from jsonschema_rs import FancyRegexOptions, validator_for

    return validator_for(
        orjson.loads(schema),
        offline=True,
        validate_formats=True,
        pattern_options=FancyRegexOptions(backtrack_limit=100_000),
    )
