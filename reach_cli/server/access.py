"""Who is calling, and what they may do."""

import hashlib
import ipaddress
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import lru_cache
from typing import Literal, get_args
from urllib.parse import urlsplit

from reach_cli.config.registry import Registry
from reach_cli.config.settings import ApiKey, Role
from reach_cli.core.decision import DEFAULT_CALLER
from reach_cli.core.errors import Forbidden, ReachError, Unauthorized
from reach_cli.core.turn import Turn
from reach_cli.gateway import turn_tokens
from reach_cli.gateway.gateway import Gateway

Standing = Literal["agent", Role]
"""Each includes those before it. An agent is whoever holds a turn's token."""

_RANKS = {name: rank for rank, name in enumerate(get_args(Standing))}
_SHORTEST_PUBLIC_KEY = 16
_ADD_KEYS = 'add to reach.yaml: server: {api_keys: [{key: "${REACH_API_KEY}"}]}'


@dataclass(frozen=True, slots=True)
class Principal:
    name: str
    role: Standing
    callers: tuple[str, ...]
    tenant: str | None = None
    """Set when it is confined to one."""
    read_only: bool = False
    may_register: tuple[str, ...] = ()
    hop_of: tuple[Turn, list[str]] | None = None
    """For an agent: the running turn, and the agents that have held its message."""

    def is_at_least(self, role: Standing) -> bool:
        return _RANKS[self.role] >= _RANKS[role]

    def speaks_as(self, caller: str) -> bool:
        return caller in self.callers or any(fnmatchcase(caller, each) for each in self.callers)

    def caller(self, claimed: str | None) -> str:
        caller = claimed or next((c for c in self.callers if "*" not in c), DEFAULT_CALLER)
        if not self.speaks_as(caller):
            raise Forbidden(
                f'these credentials may not speak as caller "{caller}"',
                help=f"they may speak as: {', '.join(self.callers)}",
            )
        return caller

    def tenant_for(self, claimed: str | None) -> str:
        if self.tenant is not None and claimed and claimed != self.tenant:
            raise Forbidden(f'these credentials are not for tenant "{claimed}"')
        return self.tenant or claimed or ""

    def may_read(self, caller: str, tenant: str) -> bool:
        """Whether it may see a turn, trace or action of this caller and tenant."""
        if self.role == "agent" or self.tenant not in (None, tenant):
            return False
        return self.is_at_least("reader") or self.speaks_as(caller)


LOCAL = Principal("local", "admin", ("*",), may_register=("*",))


@lru_cache(maxsize=64)
def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def needs_keys(registry: Registry, host: str) -> str | None:
    """Why this server may not run without keys, if it may not."""
    settings = registry.settings
    if not is_loopback(host):
        return f"it would listen on {host}, beyond this machine"
    if settings.channels or settings.events:
        return "it takes webhooks, so a proxy will stand in front of it"
    return "actions are enabled" if settings.actions.enabled else None


class Keyring:
    def __init__(self, registry: Registry, host: str, extra: Iterable[ApiKey] = ()) -> None:
        keys = [*registry.settings.server.api_keys, *extra]
        if not keys and (reason := needs_keys(registry, host)):
            raise ReachError(f"the server needs API keys: {reason}", help=_ADD_KEYS)
        self._principals: dict[bytes, Principal] = {}
        for key in keys:
            secret = key.key.get()
            if not secret or (len(secret) < _SHORTEST_PUBLIC_KEY and not is_loopback(host)):
                raise ReachError(
                    f"an API key is shorter than {_SHORTEST_PUBLIC_KEY} characters",
                    help="make one with: openssl rand -hex 24",
                    place=key.place("key"),
                )
            if _digest(secret) in self._principals:
                raise ReachError(
                    "two API keys have the same value",
                    help="give each its own, or list several callers under one",
                    place=key.place("key"),
                )
            self._principals[_digest(secret)] = Principal(
                key.name or ",".join(key.caller),
                key.role,
                key.caller,
                key.tenant,
                key.read_only or key.role == "reader",
                ("*",) if key.role == "admin" else key.may_register,
            )

    @property
    def is_open(self) -> bool:
        return not self._principals

    async def identify(self, headers: Mapping[str, str], gateway: Gateway) -> Principal:
        scheme, _, secret = headers.get("authorization", "").partition(" ")
        secret = secret.strip() if scheme.lower() == "bearer" else ""
        if secret.startswith(turn_tokens.PREFIX):
            return await _agent_with(secret, gateway)
        if self.is_open:
            refuse_other_sites(headers)
            return LOCAL
        if principal := self._principals.get(_digest(secret)):
            return principal
        raise Unauthorized(
            "the API key is not known" if secret else "this call needs an API key",
            help="send the header `Authorization: Bearer KEY`, with one of `server.api_keys`",
        )


def _digest(secret: str) -> bytes:
    """Keys are looked up by digest, so the time that a lookup takes tells nothing."""
    return hashlib.sha256(secret.encode()).digest()


def agent_in(turn: Turn, path: list[str]) -> Principal:
    message = turn.message
    hop_of = (turn, path)
    return Principal(path[-1], "agent", (path[-1],), message.tenant, message.read_only, (), hop_of)


async def _agent_with(token: str, gateway: Gateway) -> Principal:
    turn_id, path = gateway.services.tokens.read(token)
    run = gateway.running.get(turn_id)
    turn = run.turn if run else await gateway.turns.get(turn_id)
    if turn is None or turn.finished_at is not None:
        raise Unauthorized("the turn that this token was for has ended")
    return agent_in(turn, path)


@lru_cache(maxsize=64)
def _is_local(host: str) -> bool:
    try:
        return is_loopback(urlsplit(f"//{host}").hostname or "")
    except ValueError:
        return False


def refuse_other_sites(headers: Mapping[str, str]) -> None:
    """With no keys, a web page must not be able to use the visitor's browser to get in."""
    host, origin = headers.get("host", ""), headers.get("origin")
    if not _is_local(host) or (origin is not None and _site(origin) != _site(f"http://{host}")):
        raise Forbidden(
            "without API keys the server takes no request for a foreign Host or Origin",
            help=_ADD_KEYS,
        )


def _site(origin: str) -> str:
    return origin.lower().replace("//localhost", "//127.0.0.1")
