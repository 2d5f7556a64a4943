"""`reach doctor`: tries everything that a server would depend on. It sends no message."""

import asyncio
import os
from collections.abc import Awaitable, Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Literal

from reach_cli.channels.channel import open_channel
from reach_cli.config.extras import require_extra, require_extras
from reach_cli.config.model import ModelSettings
from reach_cli.config.registry import Registry
from reach_cli.core.clock import SystemClock
from reach_cli.core.errors import CallFailed, ReachError
from reach_cli.core.secrets import VARIABLE, Deferred, redact
from reach_cli.gateway.dispatch.endpoints import Endpoints, probe
from reach_cli.lint.walk import declarations, deferred_texts
from reach_cli.resilience.outbound import Outbound, local_outbound
from reach_cli.server.access import Keyring
from reach_cli.server.observing.export import check_exportable
from reach_cli.store.delivery_desk import DeliveryDesk
from reach_cli.transports.openai_model import OpenAIModel
from reach_cli.transports.target import Target
from reach_cli.wiring import compile_router, open_store, sqlite_path


@dataclass(frozen=True, slots=True)
class Check:
    name: str
    status: Literal["ok", "warning", "failed"]
    detail: str
    help: str | None = None
    place: str | None = None


class _Warning(ReachError):
    """Worth knowing, though a server would run."""


Trial = Callable[[], Awaitable[str]]


async def examine(registry: Registry, db: Path | None, model: str | None) -> list[Check]:
    outbound = local_outbound(SystemClock())
    try:
        # Apart from the rest, whose timeouts a model that is being fitted would use up.
        router = await _checked("model", partial(_model, registry, model))
        rest = await asyncio.gather(*(_checked(*each) for each in _trials(registry, outbound, db)))
        return [*_secrets(registry), router, *rest]
    finally:
        await outbound.close()


def _trials(registry: Registry, outbound: Outbound, db: Path | None) -> Iterator[tuple[str, Trial]]:
    settings = registry.settings
    yield "packages", partial(_packages, registry)
    yield "api keys", partial(_keys, registry)
    yield "store", partial(_store, registry, db)
    if url := settings.state.redis_url:
        yield "redis", partial(_redis, url)
    for llm in declarations(registry, ModelSettings):
        yield f"model {llm.model}", partial(_language_model, outbound, llm)
    for target in Endpoints(outbound).all(registry):
        yield f"agent {target.agent.name}", partial(_agent, outbound, target)
    for name in settings.channels:
        yield f"channel {name}", partial(_channel, registry, outbound, name)


async def _checked(name: str, trial: Trial) -> Check:
    try:
        return Check(name, "ok", redact(await trial()))
    except ReachError as error:
        status: Literal["warning", "failed"] = (
            "warning" if isinstance(error, _Warning) else "failed"
        )
        place = str(error.place) if error.place else None
        return Check(name, status, redact(error.message), error.help and redact(error.help), place)
    except OSError as error:
        return Check(name, "failed", f"{error.filename}: {error.strerror}", "check its permissions")


def _secrets(registry: Registry) -> list[Check]:
    names: set[str] = set()
    faults: dict[str, Check] = {}
    for _, _, text in deferred_texts(registry):
        place = str(text.place) if text.place else None
        for variable in VARIABLE.finditer(text.template):
            name, value = variable[1], os.environ.get(variable[1], "")
            names.add(name)
            if not value and variable[2] is None:
                fault = f"{name} is not set", f"export {name}=..."
            elif value != value.strip() or (value[:1] in ("'", '"') and value[-1:] == value[:1]):
                fault = f"{name} has spaces, a line break or quotes around it", "take them off"
            else:
                continue
            faults.setdefault(name, Check("secrets", "failed", *fault, place))
    count = f"{len(names)} variable{'s are' if len(names) != 1 else ' is'} named, and set"
    return list(faults.values()) or [Check("secrets", "ok", count if names else "none is needed")]


async def _packages(registry: Registry) -> str:
    require_extras(registry)
    check_exportable(registry.settings.observability.otlp)
    return "all that the project needs are installed"


async def _keys(registry: Registry) -> str:
    server = registry.settings.server
    if Keyring(registry, server.host).is_open:
        return "none, so only this machine can call the server"
    return f"{len(server.api_keys)} in use"


async def _store(registry: Registry, db: Path | None) -> str:
    path = sqlite_path(registry.root, registry.settings, db)
    if path and not path.exists():
        folder = next(each for each in path.absolute().parents if each.exists())
        if not (folder.is_dir() and os.access(folder, os.W_OK)):
            raise ReachError(f"{path} cannot be made", help=f"make {folder} a writable folder")
        return f"{path} will be made"
    async with open_store(registry.root, registry.settings, db) as store:
        await store.transact(("DELETE FROM guard", ()))
        if unsettled := await DeliveryDesk(store).find():
            count = f"{len(unsettled)}{'+' * (len(unsettled) == 100)}"
            raise _Warning(
                f"it can be written; messages undelivered or in doubt: {count}",
                help="see: reach deliveries list",
            )
    return f"{path or 'Postgres'} can be written"


async def _redis(url: Deferred) -> str:
    require_extra("cluster")
    from redis import RedisError
    from redis.asyncio import Redis

    try:
        async with asyncio.timeout(5), Redis.from_url(url.get()) as client:
            await client.ping()
    except (RedisError, OSError, ValueError) as error:
        cure = "start it, or correct `state.redis_url`"
        raise ReachError(f"Redis does not answer: {error}", help=cure, place=url.place) from None
    return "it answers"


async def _model(registry: Registry, model: str | None) -> str:
    routing = registry.settings.routing
    await compile_router(registry, model)
    if routing.strategy == "rules_only":
        return "rules need none"
    name = model or routing.semantic.embedding_model
    return "the router is fitted" + ("" if name == "none" else f" on {name}")


async def _language_model(outbound: Outbound, settings: ModelSettings) -> str:
    await OpenAIModel(outbound, settings).complete([{"role": "user", "content": "Say OK."}])
    return "it answers"


async def _agent(outbound: Outbound, target: Target) -> str:
    try:
        await probe(outbound, target)
    except CallFailed as error:
        error.help = error.help or "start the agent, or correct its `endpoint`"
        error.place = error.place or target.place
        raise
    return f"{target.labels['endpoint'] or 'its endpoint'} is up"


async def _channel(registry: Registry, outbound: Outbound, name: str) -> str:
    account = registry.settings.channels[name]
    try:
        for _, value in account:
            if isinstance(value, Deferred):
                value.get()
        return await open_channel(name, account, outbound).check()
    except ReachError as error:
        error.help = error.help or "check its credentials, its `api_base`, and the way out to it"
        error.place = error.place or registry.settings.place("channels", name, key=True)
        raise
