"""Agents that announce themselves."""

import asyncio
import random
import re
from contextlib import suppress
from fnmatch import fnmatchcase
from typing import Any

import orjson
import yaml
from pydantic import BaseModel, ConfigDict

from reach_cli.config.agent import Agent
from reach_cli.config.registry import Registry
from reach_cli.config.validation import InvalidFiles
from reach_cli.core.errors import Conflict, Forbidden, Invalid, NotFound
from reach_cli.offline.remote.versions import registered_folder
from reach_cli.server.endpoint import Call, endpoint
from reach_cli.store.records.registry_versions import Origin, Outrun

_FILE_NAME = re.compile(r"\w[\w.-]{0,63}")
_TRIES = 20


class Declared(BaseModel):
    """The fields of an agent file."""

    model_config = ConfigDict(extra="allow")


class Registered(BaseModel):
    name: str
    registry_version: str


@endpoint("PUT", "/v1/agents/{name}", role="user", answer=Registered)
async def register(call: Call, name: str, body: Declared) -> object:
    """Add an agent, or replace what it registered before. Sending the same again is harmless."""
    _check_key(call, name)
    fields = {"name": name, **(body.model_extra or {})}
    if fields["name"] != name:
        raise Invalid("`name` differs from the one in the path", help="leave it out of the body")
    if not _FILE_NAME.fullmatch(name):
        raise Invalid("this is not a usable name", help="use up to 64 letters, digits, _ . and -")
    if not call.principal.is_at_least("admin"):
        _refuse_privileges(fields)
    text = yaml.safe_dump(fields, allow_unicode=True, sort_keys=False)
    registry = await _save(call, name, text)
    call.gateway.services.dispatcher.heartbeat(registry.agents[name])
    return {"name": name, "registry_version": registry.version}


@endpoint("DELETE", "/v1/agents/{name}", role="user", answer=Registered)
async def unregister(call: Call, name: str) -> object:
    """Remove an agent that registered itself."""
    _check_key(call, name)
    return {"name": name, "registry_version": (await _save(call, name, None)).version}


@endpoint("POST", "/v1/agents/{name}/heartbeat", role="user", answer=Registered)
async def heartbeat(call: Call, name: str) -> object:
    """The agent is alive, which brings back its endpoints. After a 404, register it again."""
    _check_key(call, name)
    if name not in call.gateway.registry.agents and call.site.source.is_remote:
        await call.site.source.catch_up()
    registry = call.gateway.registry
    call.gateway.services.dispatcher.heartbeat(_agent(registry, name))
    return {"name": name, "registry_version": registry.version}


def _check_key(call: Call, name: str) -> None:
    if not any(fnmatchcase(name, each) for each in call.principal.may_register):
        raise Forbidden(
            f'this key may not speak for agent "{name[:80]}"',
            help="list the agent under the key's `may_register`",
        )


def _agent(registry: Registry, name: str) -> Agent:
    if name not in registry.agents:
        raise NotFound(f'there is no agent "{name[:80]}"', help="register it: PUT /v1/agents/NAME")
    return registry.agents[name]


def _refuse_privileges(fields: dict[str, Any]) -> None:
    """An agent must not be able to give itself the server's secrets, tools or channels."""
    mappings = [fields]
    for part in (fields.get(key) for key in ("channels", "capabilities", "access_policy")):
        mappings += [m for m in (part if isinstance(part, list) else [part]) if isinstance(m, dict)]
    asked_for = {
        "an environment variable": b"${" in orjson.dumps(fields),
        "`tools`": bool(fields.get("tools")),
        "`may_notify`": any(each.get("may_notify") for each in mappings),
        "a `workflow`": any(each.get("workflow") for each in mappings),
        "an openai transport": any(each.get("type") == "openai" for each in mappings),
    }
    for what, asked in asked_for.items():
        if asked:
            raise Forbidden(
                f"only an admin key may register an agent with {what}",
                help="leave that out, or declare the agent in a file of the project",
            )


async def _save(call: Call, name: str, text: str | None) -> Registry:
    """Agents often start together, so one that loses the race tries again."""
    async with call.site.source.registering:
        for tries in range(1, _TRIES):
            with suppress(Outrun):
                return await _save_once(call, name, text)
            await asyncio.sleep(random.uniform(0, 0.05 * tries))
        return await _save_once(call, name, text)


async def _save_once(call: Call, name: str, text: str | None) -> Registry:
    source = call.site.source
    current = await source.current()
    path = f"{registered_folder(current)}{name}.yaml"
    if (text is None or name in current.agents) and _agent(current, name).place().path != path:
        raise Conflict(
            f'agent "{name}" is declared in a file of the project', help="change that file"
        )
    if current.files.get(path) == text:
        return current
    note = f"{'removed' if text is None else 'registered'} {name}"
    try:
        return await source.save(
            current,
            {path: text},
            author=call.principal.name,
            note=note,
            origin=Origin.REGISTRATION,
        )
    except InvalidFiles as error:
        faults = "; ".join(each.message for each in error.diagnostics[:5])
        raise Invalid(faults, help=error.diagnostics[0].help) from None


ENDPOINTS = (register, unregister, heartbeat)
