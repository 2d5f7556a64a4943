"""Where a server's registry comes from, and where edits to it go: the folder, or the store."""

import asyncio
import math
import os
import socket
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import PurePosixPath
from typing import TYPE_CHECKING

from reach_cli.config.discovery import is_yaml
from reach_cli.config.project import save_files
from reach_cli.config.registry import Registry
from reach_cli.core.errors import Invalid, ReachError, StoreUnavailable
from reach_cli.core.logs import warn
from reach_cli.core.secrets import redact
from reach_cli.core.watching import watch
from reach_cli.lint.load import load_files, load_registry
from reach_cli.offline.remote.versions import load_version, refuse_outside_files
from reach_cli.store.records.registry_versions import (
    CHANGED,
    Origin,
    Outrun,
    RegistryVersions,
    Replica,
    manifest_of,
)

if TYPE_CHECKING:
    from reach_cli.server.site import Site

_POLL_SECONDS = 1
_RETRY_SECONDS = 60


class RegistrySource:
    def __init__(self, site: "Site") -> None:
        self.is_remote = site.gateway.registry.settings.registry.remote
        self.registering = asyncio.Lock()
        self._site, self._root = site, site.gateway.registry.root
        self._services = site.gateway.services
        self._versions = RegistryVersions(self._services.store)
        self._tried, self._retry_at = 0, math.inf
        self._saving, self._following = asyncio.Lock(), asyncio.Lock()

    async def current(self) -> Registry:
        """The newest registry, which this replica may not have changed over to yet."""
        if not self.is_remote:
            return await asyncio.to_thread(load_registry, self._site.config)
        newest, served = await self._versions.get(), self._site.gateway.registry
        if newest.manifest == manifest_of(served.files):
            return served
        return await load_version(self._versions, newest, self._root, served.settings)

    async def save(
        self,
        current: Registry,
        edited: Mapping[str, str | None],
        *,
        author: str,
        note: str = "",
        origin: Origin = Origin.EDIT,
    ) -> Registry:
        """Validate, store and serve `current` with these files changed; None deletes one.

        Raises Outrun, and saves nothing, if `current` is no longer the newest.
        """
        files = {p: text for p, text in {**current.files, **edited}.items() if text is not None}
        for path in edited.keys() - current.files.keys():
            if not is_yaml(PurePosixPath(path).name):
                raise Invalid(f"{path} is not a YAML file")
            refuse_outside_files([path])
        registry = await asyncio.to_thread(load_files, self._root, files)
        await self._site.prepare(registry)  # What cannot be served is not saved.
        async with self._saving:
            if self.is_remote:
                await self._save_version(current, registry, origin, author, note)
            else:
                await self._save_files(current, registry, edited)
        return registry

    async def _save_version(
        self, current: Registry, registry: Registry, origin: Origin, author: str, note: str
    ) -> None:
        newest = await self._versions.get()
        if newest.manifest != manifest_of(current.files):
            raise Outrun
        if registry.version != current.version:
            await self._versions.add(newest, registry.files, origin, author, note, time.time())
            self._services.bus.publish(CHANGED)
        await self.catch_up()

    async def _save_files(
        self, current: Registry, registry: Registry, edited: Mapping[str, str | None]
    ) -> None:
        if self._services.lease.processes > 1 and not self._services.lease.sees_deaths:
            raise Invalid(
                "the change would reach only this replica's folder, so nothing was saved",
                help="set `registry.remote: true` in reach.yaml, and restart the replicas",
            )
        if (await self.current()).version != current.version:
            raise Outrun
        try:
            save_files(current, {path: text for path, text in edited.items() if text is not None})
            for path in edited.keys() - registry.files.keys():
                (self._root / path).unlink(missing_ok=True)
        except OSError as error:
            raise ReachError(
                f"cannot write the project's files: {error.strerror}",
                help="let the server write to its folder, or set `registry.remote: true`",
            ) from None
        await self._site.change_over(registry)

    async def follow_versions(self) -> None:
        """The first replica on an empty store makes its own files version 1."""
        if not await self._versions.newest_number():
            files = self._site.gateway.registry.files
            refuse_outside_files(files)
            with suppress(Outrun):
                note = "the files that the first server started with"
                await self._versions.add(None, files, Origin.PUSH, _host(), note, time.time())
        await self.catch_up()
        self._services.tasks.every(_POLL_SECONDS, "follow_versions", self._follow)

    async def _follow(self) -> None:
        bus = self._services.bus
        await watch(bus, [CHANGED], self.catch_up, lambda _: False, poll=_POLL_SECONDS)

    async def catch_up(self) -> None:
        """Change over to the newest version, or go on with the last good one and say why."""
        async with self._following:
            if await self._versions.newest_number() == self._tried and time.time() < self._retry_at:
                return
            version, refusal = await self._versions.get(), None
            try:
                await self._site.change_over(await self.current())
            except StoreUnavailable:
                raise
            except (ReachError, OSError) as error:
                refusal, served = redact(str(error)), self._site.gateway.registry.version
                warn("reload_refused", number=version.number, error=refusal, still_serving=served)
            replica = Replica(_host(), version.number, refusal)
            await self._versions.report(self._services.lease.owner, replica)
            self._tried = version.number
            # What stood in the way may pass, such as a model that could not be downloaded.
            self._retry_at = time.time() + _RETRY_SECONDS if refusal else math.inf


def _host() -> str:
    return f"{socket.gethostname()} (process {os.getpid()})"
