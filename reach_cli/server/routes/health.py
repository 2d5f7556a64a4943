"""Liveness, readiness and the API's description."""

import asyncio
from functools import cache

from reach_cli.core.errors import Unavailable
from reach_cli.server.endpoint import Call, endpoint

_STORE_SECONDS = 2


@endpoint("GET", "/healthz", role=None)
async def healthz(call: Call) -> object:
    """The process is alive."""
    return {"status": "ok"}


@endpoint("GET", "/readyz", role=None)
async def readyz(call: Call) -> object:
    """It can route and store a turn, and is not shutting down."""
    if call.site.draining:
        raise Unavailable("the server is shutting down")
    try:
        async with asyncio.timeout(_STORE_SECONDS):
            await call.gateway.services.lease.renew()
    except (Unavailable, TimeoutError):
        raise Unavailable("the store cannot be written", help="see the server's log") from None
    return {"status": "ready", "registry_version": call.gateway.registry.version}


@endpoint("GET", "/openapi.json", role="agent")
async def openapi(call: Call) -> object:
    """This document."""
    return _document(has_keys=not call.site.keyring.is_open)


@cache
def _document(*, has_keys: bool) -> object:
    from reach_cli.server.app import all_endpoints
    from reach_cli.server.openapi import openapi_document

    return openapi_document(all_endpoints(), has_keys=has_keys)


ENDPOINTS = (healthz, readyz, openapi)
