"""The ASGI application: every endpoint under `server.routes`."""

import pkgutil
from functools import cache
from importlib import import_module

from starlette.exceptions import HTTPException
from starlette.routing import BaseRoute, Route, Router, WebSocketRoute
from starlette.types import ASGIApp, Receive, Scope, Send

from reach_cli.core.turn import Failure, new_trace_id
from reach_cli.server import routes
from reach_cli.server.endpoint import Endpoint
from reach_cli.server.responses import problem_response
from reach_cli.server.site import Site


@cache
def all_endpoints() -> tuple[Endpoint, ...]:
    names = [module.name for module in pkgutil.iter_modules(routes.__path__)]
    modules = [import_module(f"{routes.__name__}.{name}") for name in names]
    return tuple(endpoint for module in modules for endpoint in module.ENDPOINTS)


def _route(endpoint: Endpoint) -> BaseRoute:
    if endpoint.method == "WEBSOCKET":
        return WebSocketRoute(endpoint.path, endpoint)
    return Route(endpoint.path, endpoint, methods=[endpoint.method])


def build_app(site: Site) -> ASGIApp:
    router = Router([_route(endpoint) for endpoint in all_endpoints()], redirect_slashes=False)
    # The router tries a pattern for each route in turn; the busiest paths need none.
    fixed = {(each.method, each.path): each for each in all_endpoints() if "{" not in each.path}

    async def app(scope: Scope, receive: Receive, send: Send) -> None:
        scope["site"], scope["app"] = site, app
        try:
            serve = fixed.get((scope.get("method", ""), scope["path"])) or router.app
            await serve(scope, receive, send)
        except HTTPException as error:
            detail = f"there is no {scope.get('method')} at this path"
            allowed = (error.headers or {}).get("Allow")
            cure = f"use {allowed}" if allowed else "see /openapi.json"
            failure = Failure(error.status_code, "no_endpoint", detail, cure)
            response = problem_response(failure, new_trace_id())
            response.headers.update(error.headers or {})
            await response(scope, receive, send)

    return app
