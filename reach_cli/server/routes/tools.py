"""Lets an agent that is a service look things up, for the user whose turn it is in."""

from typing import Any

import orjson
from pydantic import BaseModel

from reach_cli.core.errors import Forbidden
from reach_cli.gateway.tool_calls import traced_call
from reach_cli.server.endpoint import Call, endpoint
from reach_cli.server.requests import Body, JsonObject


class ToolRequest(Body):
    arguments: JsonObject | None = None


class ToolAnswer(BaseModel):
    result: Any


@endpoint("POST", "/v1/tools/{name}", role="agent", answer=ToolAnswer)
async def call_tool(call: Call, name: str, body: ToolRequest) -> object:
    """Call a read-only tool, with the `token` of a running turn."""
    if call.principal.hop_of is None:
        raise Forbidden(
            "only an agent may call a tool, during its turn",
            help="send the `token` from the agent's request in place of an API key",
        )
    turn, agent, gateway = call.principal.hop_of[0], call.principal.name, call.gateway
    run, given = gateway.running.get(turn.turn_id), body.arguments or {}
    registry, call.trace_id = run.registry if run else gateway.registry, turn.trace_id
    with traced_call(turn, agent, name, orjson.dumps(given).decode()):
        result = await gateway.services.toolbox.read(registry, name, given, turn.message, agent)
    return {"result": result}


ENDPOINTS = (call_tool,)
