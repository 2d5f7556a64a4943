"""A tool's `parameters` is not a usable JSON Schema.

No call of the tool could be checked. The schema is draft 2020-12 unless `$schema` says otherwise,
describes an object, and refers to nothing outside itself. Each `default` must pass it.

```yaml
parameters:
  type: object
  properties:
    order_id: {type: string, required: true}   # wrong
  required: [order_id]
```
"""

from collections.abc import Iterator

from reach_cli.config.registry import Registry
from reach_cli.config.tool import Tool
from reach_cli.config.tool_schema import arguments_validator, schema_validator
from reach_cli.core.diagnostic import Severity
from reach_cli.lint.finding import Finding

SEVERITY = Severity.ERROR

_CURES = {
    "type": "the types are string, number, integer, boolean, array, object and null",
    "required": "list the required names beside `properties`: required: [order_id]",
    "pattern": "write a regular expression, in single quotes",
}


def check(registry: Registry) -> Iterator[Finding]:
    for tool in registry.declared_tools:
        if tool.parameters.get("type", "object") != "object":
            message = f'the parameters of tool "{tool.name}" are not an object'
            yield Finding(message, tool.place("parameters", "type"), "write `type: object`")
            continue
        try:
            schema_validator(tool.parameters)
            arguments_validator(tool)
        except ValueError as error:
            path = getattr(error, "instance_path", ())
            fault = getattr(error, "message", str(error))
            if "anyOf" in fault:
                fault = f"{fault.partition(' is not')[0]} is not allowed here"
            yield Finding(
                f'the parameters of tool "{tool.name}" are not valid JSON Schema: {fault}',
                tool.place("parameters", *path),
                _CURES.get(path[-1]) if path else "a `$ref` may point only within the schema",
            )
        else:
            yield from _bad_defaults(tool)


def _bad_defaults(tool: Tool) -> Iterator[Finding]:
    for name, part in tool.parameters.get("properties", {}).items():
        if isinstance(part, dict) and part.get("default") is not None:
            errors = arguments_validator(tool).iter_errors({name: part["default"]})
            if error := next((each for each in errors if each.instance_path), None):
                yield Finding(
                    f'the default of "{name}" does not pass its own schema: {error.message}',
                    tool.place("parameters", "properties", name, "default"),
                    "correct it; text that looks like a number needs quotes",
                )
