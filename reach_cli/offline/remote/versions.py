"""What servers and commands both know about stored versions."""

import asyncio
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path, PurePosixPath

from reach_cli.config.discovery import AGENTS
from reach_cli.config.registry import Registry
from reach_cli.config.settings import Settings
from reach_cli.core.errors import Invalid
from reach_cli.lint.load import load_files
from reach_cli.store.records.registry_versions import RegistryVersions, Version

_EACH_MACHINES_OWN = {
    "server": ("host", "port", "log_format"),
    "state": ("url", "redis_url"),
    "registry": ("remote",),
}


def registered_folder(registry: Registry) -> str:
    """Where the agents that registered through the API are kept among `files`."""
    source = registry.settings.registry
    is_bare = "local_dir" not in source.model_fields_set and any(
        not agent.place().path.startswith(f"{AGENTS}/") for agent in registry.declared_agents
    )
    return f"{PurePosixPath('' if is_bare else source.local_dir, 'registered')}/"


async def load_version(
    versions: RegistryVersions, version: Version, root: Path, local: Settings
) -> Registry:
    """Where to listen and where the store is are each machine's own, and stay as in `local`."""
    registry = await asyncio.to_thread(load_files, root, await versions.files(version))
    sections = {
        section: getattr(registry.settings, section).model_copy(
            update={name: getattr(getattr(local, section), name) for name in names}
        )
        for section, names in _EACH_MACHINES_OWN.items()
    }
    return replace(registry, settings=registry.settings.model_copy(update=sections))


def refuse_outside_files(paths: Iterable[str]) -> None:
    for path in map(PurePosixPath, paths):
        if path.is_absolute() or ".." in path.parts:
            raise Invalid(
                f"{path} lies outside the project, so reach will not store or write it",
                help="move the agents below the folder of reach.yaml",
            )
