"""From what a model or agent asked for to the arguments that are sent."""

import re
from copy import deepcopy
from itertools import islice
from typing import Any

import orjson

from reach_cli.config.tool import ACTION_SOURCES, METADATA_SOURCE, Tool
from reach_cli.config.tool_schema import arguments_validator
from reach_cli.core import bounds
from reach_cli.core.errors import Forbidden, Invalid
from reach_cli.core.message import Message

_FAULTS_SHOWN = 5
_WHOLE_NUMBER = re.compile(r"0|[1-9][0-9]{0,17}")


class BadArguments(Invalid):
    code = "bad_arguments"

    def __init__(self, tool: Tool, fault: str) -> None:
        super().__init__(f'the arguments for tool "{tool.name}" are wrong: {fault}')


def final_arguments(tool: Tool, given: Any, message: Message) -> dict[str, Any]:
    """Checked, with defaults filled in and the bound ones taken from the turn."""
    if not isinstance(given, dict):
        raise BadArguments(tool, "they must be a JSON object")
    # Many servers read `Customer_ID` or `customerId` as `customer_id`.
    reserved = {_loosely(name) for name in tool.bind}
    arguments = {
        name: value for name, value in _copy(tool, given).items() if _loosely(name) not in reserved
    }
    _fill_defaults(arguments, tool.parameters, tool.parameters)
    for name in tool.bind:
        arguments.pop(name, None)
    _check(tool, arguments)
    for name, source in tool.bind.items():
        if source not in ACTION_SOURCES:
            arguments[name] = _bound(tool, name, source, message)
    return arguments


def _copy(tool: Tool, given: dict[str, Any]) -> dict[str, Any]:
    try:
        encoded = orjson.dumps(given)
    except orjson.JSONEncodeError as error:
        raise BadArguments(tool, f"they cannot be written as JSON ({error})") from None
    if len(encoded) > bounds.REQUEST_BYTES:
        raise BadArguments(tool, f"they take more than {bounds.REQUEST_BYTES:,} bytes")
    copy: dict[str, Any] = orjson.loads(encoded)
    return copy


def _loosely(name: str) -> str:
    return re.sub(r"[\W_]", "", name.casefold())


def _fill_defaults(value: Any, schema: Any, root: dict[str, Any], depth: int = 0) -> None:
    if not isinstance(schema, dict) or depth > bounds.JSON_DEPTH:
        return
    for part in (_referenced(schema, root), *schema.get("allOf", ())):
        _fill_defaults(value, part, root, depth + 1)
    if isinstance(value, list):
        for item in value:
            _fill_defaults(item, schema.get("items"), root, depth + 1)
    elif isinstance(value, dict):
        for name, part in schema.get("properties", {}).items():
            if name not in value and isinstance(part, dict) and part.get("default") is not None:
                value[name] = deepcopy(part["default"])
            if isinstance(value.get(name), dict | list):
                _fill_defaults(value[name], part, root, depth + 1)


def _referenced(schema: dict[str, Any], root: dict[str, Any]) -> Any:
    if not schema.get("$ref", "").startswith("#"):
        return None
    target: Any = root
    for step in schema["$ref"].split("/")[1:]:
        target = target.get(step) if isinstance(target, dict) else None
    return target


def _check(tool: Tool, arguments: dict[str, Any]) -> None:
    validator = arguments_validator(tool)
    if validator.is_valid(arguments):
        return
    faults = []
    for error in islice(validator.iter_errors(arguments), _FAULTS_SHOWN):
        path = ".".join(map(str, error.instance_path))
        fault = error.message.replace("Unevaluated", "undeclared")
        # A long value stands at the start, and what is wrong with it at the end.
        fault = fault if len(fault) <= 300 else f"{fault[:100]}…{fault[-200:]}"
        faults.append(f"{path}: {fault}" if path else fault)
    raise BadArguments(tool, "; ".join(faults))


def _bound(tool: Tool, name: str, source: str, message: Message) -> Any:
    if source.startswith(METADATA_SOURCE):
        value = message.metadata.get(source.removeprefix(METADATA_SOURCE))
    else:
        value = getattr(message, source)
    if value == "" or not isinstance(value, str | int | float):
        # Sent empty, it could mean "any customer".
        raise Forbidden(
            f'tool "{tool.name}" needs the turn\'s {source}, and this turn has none',
            help=f"send {source} with the message",
            place=tool.place("bind", name),
        )
    declared = tool.parameters.get("properties", {}).get(name)
    wants_number = isinstance(declared, dict) and declared.get("type") == "integer"
    return int(value) if wants_number and _WHOLE_NUMBER.fullmatch(str(value)) else value
