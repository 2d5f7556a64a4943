"""Follows the project's files while serving.

It polls: that works on network mounts and through the links that Kubernetes swaps, and is not
woken by every write to a store in the same folder.
"""

import asyncio
from contextlib import suppress
from pathlib import Path

from reach_cli.config.discovery import SETTINGS_NAMES, Layout
from reach_cli.config.registry import Registry
from reach_cli.core.errors import ReachError
from reach_cli.core.logs import warn
from reach_cli.lint.load import load_registry
from reach_cli.server.site import Site

_POLL_SECONDS = 0.4

_Stamps = dict[Path, tuple[int, int, int]]


def _stamps(config: Path, registry: Registry) -> _Stamps:
    paths = [config] if config.is_file() else [registry.root / name for name in SETTINGS_NAMES]
    with suppress(ReachError, OSError):
        paths += Layout.of(registry.root, registry.settings).declaration_files()
    stamps = {}
    for path in paths:
        with suppress(OSError):
            stat = path.stat()
            stamps[path] = (stat.st_mtime_ns, stat.st_size, stat.st_ino)
    return stamps


async def follow_files(site: Site) -> None:
    loaded: _Stamps | None = None
    previous: _Stamps | None = None
    while True:
        stamps = await asyncio.to_thread(_stamps, site.config, site.gateway.registry)
        # Only once the files have stood still, so that half of an edit is not served.
        if stamps == previous != loaded:
            loaded = stamps
            await _reload(site)
        previous = stamps
        await asyncio.sleep(_POLL_SECONDS)


async def _reload(site: Site) -> None:
    try:
        registry = await asyncio.to_thread(load_registry, site.config)
        if site.gateway.registry.settings.server.api_keys and not registry.settings.server.api_keys:
            # An emptied or missing reach.yaml must not open a server that a proxy exposes.
            raise ReachError("the files have no API keys; restart to serve without any")
        await site.change_over(registry)
    except (ReachError, OSError) as error:
        warn("reload_refused", error=str(error), still_serving=site.gateway.registry.version)
