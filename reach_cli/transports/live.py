"""Calls an agent that is a program of its own, in the protocol that it declares."""

from collections.abc import Awaitable

from reach_cli.core.reply import AgentRequest, Reply, TextSink
from reach_cli.resilience.http import Http
from reach_cli.transports import a2a, http
from reach_cli.transports.target import Target

_CALLS = {"http": http.call, "a2a": a2a.call}


def call_live(
    client: Http, target: Target, request: AgentRequest, on_text: TextSink | None
) -> Awaitable[Reply]:
    return _CALLS[target.transport.type](client, target, request, on_text)
