"""The console's files, which hold no data, and who is signed in to it."""

import hashlib
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from starlette.responses import RedirectResponse, Response

from reach_cli.core.errors import NotFound
from reach_cli.server.access import Standing
from reach_cli.server.endpoint import Call, endpoint

_FOLDER = Path(__file__).parents[1] / "console"
_MEDIA_TYPES = {
    ".html": "text/html",
    ".css": "text/css",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
}
_POLICY = (
    "default-src 'none'",
    "script-src 'self'",
    "style-src 'self'",
    "connect-src 'self'",
    "img-src 'self' data:",
    "base-uri 'none'",
    "form-action 'none'",
    "frame-ancestors 'none'",
    # The browser then refuses every way of turning text into markup.
    "require-trusted-types-for 'script'",
    "trusted-types 'none'",
)
_HEADERS = {
    "content-security-policy": "; ".join(_POLICY),
    "x-frame-options": "DENY",
    "x-content-type-options": "nosniff",
    "referrer-policy": "same-origin",
    "cache-control": "no-cache",
}


@dataclass(frozen=True, slots=True)
class Identity:
    name: str
    role: Standing
    read_only: bool
    tenant: str | None
    has_key: bool
    """False on a server without keys."""


@cache
def _files() -> dict[str, bytes]:
    """A request is looked up here, so it never names a path on the disk."""
    paths = (path for path in _FOLDER.rglob("*") if path.suffix in _MEDIA_TYPES)
    return {path.relative_to(_FOLDER).as_posix(): path.read_bytes() for path in paths}


def _file(call: Call, name: str) -> Response:
    if (content := _files().get(name)) is None:
        raise NotFound("the console has no such file", help="open /console")
    headers = {**_HEADERS, "etag": f'"{hashlib.blake2b(content, digest_size=8).hexdigest()}"'}
    if call.headers.get("if-none-match") == headers["etag"]:
        return Response(None, 304, headers)
    return Response(content, 200, headers, _MEDIA_TYPES[Path(name).suffix])


@endpoint("GET", "/", role=None)
async def home(call: Call) -> Response:
    """Leads a browser to the console."""
    return RedirectResponse("console")


@endpoint("GET", "/console", role=None)
async def console(call: Call) -> Response:
    """The console, for a browser."""
    return _file(call, "index.html")


@endpoint("GET", "/console/{name:path}", role=None)
async def console_file(call: Call, name: str) -> Response:
    """One of the console's scripts and styles."""
    # Every address is relative, so that a proxy may serve reach below a path.
    return RedirectResponse("../console") if name in ("", "index.html") else _file(call, name)


@endpoint("GET", "/v1/me", role="user", answer=Identity)
async def me(call: Call) -> Identity:
    """Whom the key stands for, and what it may do."""
    who = call.principal
    return Identity(who.name, who.role, who.read_only, who.tenant, not call.site.keyring.is_open)


ENDPOINTS = (home, console, console_file, me)
