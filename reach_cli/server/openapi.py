"""The OpenAPI document, made from the endpoints' own types."""

import inspect
import re
from collections.abc import Sequence
from importlib.metadata import version
from typing import Any, Literal

from pydantic import TypeAdapter

from reach_cli.server.endpoint import Endpoint
from reach_cli.server.responses import PROBLEM_TYPE, Problem

_PARAMETER = re.compile(r"\{(\w+)(?::\w+)?\}")
_Mode = Literal["validation"]


def openapi_document(endpoints: Sequence[Endpoint], *, has_keys: bool) -> dict[str, Any]:
    endpoints = [endpoint for endpoint in endpoints if endpoint.method != "WEBSOCKET"]
    kinds = {kind for each in endpoints for kind in (each.body, each.answer, Problem) if kind}
    inputs: list[tuple[Any, _Mode, TypeAdapter[Any]]] = [
        (kind, "validation", TypeAdapter(kind)) for kind in kinds
    ]
    found, shared = TypeAdapter.json_schemas(inputs, ref_template="#/components/schemas/{model}")
    schemas = {kind: schema for (kind, _), schema in found.items()}
    paths: dict[str, dict[str, Any]] = {}
    for endpoint in endpoints:
        operations = paths.setdefault(_PARAMETER.sub(r"{\1}", endpoint.path), {})
        operations[endpoint.method.lower()] = _operation(endpoint, schemas, has_keys)
    return {
        "openapi": "3.1.0",
        "info": {"title": "reach", "version": version("reach-cli")},
        "paths": paths,
        "components": {
            "schemas": shared["$defs"],
            "securitySchemes": {"key": {"type": "http", "scheme": "bearer"}},
        },
    }


def _operation(endpoint: Endpoint, schemas: dict[Any, Any], has_keys: bool) -> dict[str, Any]:
    summary, _, description = (inspect.getdoc(endpoint.handler) or "").partition("\n")
    success: dict[str, Any] = {"description": "Done, or with 202 accepted."}
    if endpoint.answer:
        success["content"] = {"application/json": {"schema": schemas[endpoint.answer]}}
    if endpoint.body and "stream" in endpoint.body.model_fields:
        success.setdefault("content", {"application/json": {}})["text/event-stream"] = {}
    failure = {"description": "A problem.", "content": {PROBLEM_TYPE: {"schema": schemas[Problem]}}}
    operation: dict[str, Any] = {
        "summary": summary,
        "description": description.strip(),
        "x-role": endpoint.role,
        "security": [{"key": []}] if endpoint.role and has_keys else [],
        "parameters": _parameters(endpoint),
        "responses": {"2XX": success, "default": failure},
    }
    if endpoint.body:
        operation["requestBody"] = {
            "required": any(field.is_required() for field in endpoint.body.model_fields.values()),
            "content": {"application/json": {"schema": schemas[endpoint.body]}},
        }
    return operation


def _parameters(endpoint: Endpoint) -> list[dict[str, Any]]:
    parameters = [
        {"name": name, "in": "path", "required": True, "schema": {"type": "string"}}
        for name in _PARAMETER.findall(endpoint.path)
    ]
    if endpoint.query:
        schema = endpoint.query.model_json_schema()
        required, definitions = schema.get("required", ()), schema.get("$defs", {})
        parameters += [
            {"name": name, "in": "query", "required": name in required}
            | {"schema": _inlined(field, definitions)}
            for name, field in schema["properties"].items()
        ]
    return parameters


def _inlined(schema: Any, definitions: dict[str, Any]) -> Any:
    if isinstance(schema, list):
        return [_inlined(item, definitions) for item in schema]
    if not isinstance(schema, dict):
        return schema
    if "$ref" in schema:
        return definitions[schema["$ref"].rpartition("/")[2]]
    return {name: _inlined(value, definitions) for name, value in schema.items()}
