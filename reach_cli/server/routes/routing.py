"""Read and edit rules and examples. No file's text is shown, since it may hold a secret."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Literal

from pydantic import Field

from reach_cli.config.registry import Registry
from reach_cli.core.errors import Conflict, Forbidden
from reach_cli.lint.load import InvalidFiles
from reach_cli.offline.diff.preview import Preview, preview
from reach_cli.offline.logs.stored import stored_rows
from reach_cli.offline.rewording import Changes, RuleFields, reworded_files
from reach_cli.server.endpoint import Call, endpoint
from reach_cli.store.records.registry_versions import Outrun
from reach_cli.store.traffic import start_of_latest

_PREVIEWED_TURNS = 2000
# One at a time, since each fits a model beside the live traffic.
_PREVIEWS = ThreadPoolExecutor(1, "reach-preview")


@dataclass(frozen=True, slots=True)
class CapabilityWording:
    id: str
    description: str
    examples: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class AgentWording:
    name: str
    description: str
    capabilities: list[CapabilityWording]
    examples: tuple[str, ...]
    aliases: tuple[str, ...]
    excludes: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class RoutingWording:
    version: str
    kept_in: Literal["files", "remote"]
    threshold: float
    rules: list[RuleFields]
    out_of_scope: tuple[str, ...]
    agents: list[AgentWording]


class Edits(Changes):
    version: str = Field(description="That of the registry which was edited.")
    note: str = Field("", max_length=500, description="For the remote registry's history.")


def _wording(call: Call, registry: Registry) -> RoutingWording:
    routing = registry.settings.routing
    agents = [
        AgentWording(
            agent.name,
            agent.description,
            [CapabilityWording(c.id, c.description, c.examples) for c in agent.capabilities],
            agent.examples,
            agent.aliases,
            agent.excludes,
        )
        for agent in registry.agents.values()
    ]
    return RoutingWording(
        registry.version,
        "remote" if call.site.source.is_remote else "files",
        routing.semantic.threshold,
        [RuleFields.of(rule) for rule in routing.rules],
        routing.out_of_scope,
        agents,
    )


async def _current(call: Call) -> Registry:
    if call.principal.tenant is not None:
        raise Forbidden("this key is for one tenant, and the registry is for all")
    try:
        return await call.site.source.current()
    except InvalidFiles as error:
        # The finding itself may quote the faulty line.
        raise Conflict(
            f"the project's files have an error, at {error.diagnostics[0].place}",
            help="have it mended first; `reach validate` explains it",
        ) from None


async def _edited(call: Call, edits: Edits) -> tuple[Registry, dict[str, str]]:
    current = await _current(call)
    if current.version != edits.version:
        raise Outrun
    return current, await asyncio.to_thread(reworded_files, current, edits)


@endpoint("GET", "/v1/routing", role="reader", answer=RoutingWording)
async def get_routing(call: Call) -> RoutingWording:
    """The newest rules, examples and threshold."""
    return _wording(call, await _current(call))


@endpoint("POST", "/v1/routing/preview", role="admin", answer=Preview)
async def preview_edits(call: Call, body: Edits) -> Preview:
    """What `validate` finds in the edits, and what they do to recent and marked turns."""
    current, files = await _edited(call, body)
    store = call.gateway.services.store
    pages = stored_rows(store, await start_of_latest(store, _PREVIEWED_TURNS), all_marked=True)
    rows = [row async for page in pages for row in page]
    loop = asyncio.get_running_loop()
    return await loop.run_in_executor(_PREVIEWS, preview, current, files, rows, call.site.model)


@endpoint("PATCH", "/v1/routing", role="admin", answer=RoutingWording)
async def save_edits(call: Call, body: Edits) -> RoutingWording:
    """Save the edits and serve them. 409, and nothing is saved, unless `version` is the newest."""
    current, files = await _edited(call, body)
    saved = await call.site.source.save(current, files, author=call.principal.name, note=body.note)
    return _wording(call, saved)


ENDPOINTS = (get_routing, preview_edits, save_edits)
