"""The registry that a project's servers run on."""

import asyncio
from pathlib import Path

from reach_cli.config.project import project_root, read_settings
from reach_cli.config.registry import Registry
from reach_cli.core.errors import ReachError
from reach_cli.core.logs import warn
from reach_cli.lint.load import load_registry
from reach_cli.offline.remote.versions import load_version
from reach_cli.store.records.registry_versions import RegistryVersions
from reach_cli.wiring import open_store

_VERSIONS_TRIED = 10


def live_registry(config: Path, db: Path | None = None, *, to_serve: bool = True) -> Registry:
    """The folder's own or, with `registry.remote`, the newest stored one that can be used here."""
    root, settings = project_root(config), read_settings(config)

    async def stored() -> Registry | None:
        async with open_store(root, settings, db, create=True) as store:
            versions, refusals = RegistryVersions(store), []
            for version in await versions.history(_VERSIONS_TRIED):
                try:
                    registry = await load_version(versions, version, root, settings)
                    for key in registry.settings.server.api_keys if to_serve else ():
                        key.key.get()
                except ReachError as error:
                    warn("version_skipped", number=version.number, error=str(error))
                    refusals.append(error)
                else:
                    return registry
        if refusals:
            raise refusals[0]
        return None

    return (settings.registry.remote and asyncio.run(stored())) or load_registry(config)
