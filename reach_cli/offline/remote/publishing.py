"""Makes a new version the newest, by a push or a rollback, and sees the replicas take it."""

import asyncio
import getpass
import time
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path, PurePosixPath
from typing import Any

from reach_cli.config.document import read_yaml
from reach_cli.config.editing import set_value
from reach_cli.config.project import project_root, read_files, read_settings, settings_path
from reach_cli.config.registry import Registry
from reach_cli.config.settings import Settings
from reach_cli.core.errors import Conflict, ReachError
from reach_cli.core.store import Store
from reach_cli.lint.load import load_files
from reach_cli.offline.remote.pulling import last_pulled
from reach_cli.offline.remote.versions import refuse_outside_files, registered_folder
from reach_cli.store.records.registry_versions import (
    CHANGED,
    Origin,
    RegistryVersions,
    Replica,
    Version,
    changed_paths,
    manifest_of,
)
from reach_cli.wiring import announce, open_store


@dataclass(frozen=True, slots=True)
class Rollout:
    number: int
    changed: list[str]
    replicas: list[Replica]


@dataclass(frozen=True, slots=True)
class Change:
    number: int
    created_at: float
    origin: Origin
    author: str
    note: str
    changed: list[str]


async def push(local: Registry, db: Path | None, note: str, *, force: bool, wait: float) -> Rollout:
    refuse_outside_files(local.files)
    async with open_store(local.root, local.settings, db, create=True) as store:
        versions, files = RegistryVersions(store), local.files
        recent = await versions.since_last_push()
        before = after = recent[-1] if recent else None
        if before:
            files = _with_registered(local, await versions.files(before))
            if files != local.files:
                load_files(local.root, files)
            if not force:
                _refuse_to_undo_edits(recent, manifest_of(files), last_pulled(local.root))
        # A push that only takes edits in is stored too: it shows that they have been seen.
        has_edits = any(version.origin is Origin.EDIT for version in recent)
        if after is None or has_edits or manifest_of(files) != after.manifest:
            after = await versions.add(before, files, Origin.PUSH, _user(), note, time.time())
        return await _roll_out(store, local.settings, before, after, wait)


def _with_registered(local: Registry, stored: Mapping[str, str]) -> dict[str, str]:
    """Registered agents are the store's, unless the folder now declares one itself."""
    folder = registered_folder(local)
    files = {path: text for path, text in local.files.items() if not path.startswith(folder)}
    declared = {each.name for each in local.declared_agents if each.place().path in files}
    return files | {
        path: text
        for path, text in stored.items()
        if path.startswith(folder) and PurePosixPath(path).stem not in declared
    }


def _refuse_to_undo_edits(recent: list[Version], pushed: Mapping[str, str], pulled: int) -> None:
    live = recent[-1].manifest
    for before, edit in pairwise(recent):
        if edit.origin is not Origin.EDIT or edit.number <= pulled:
            continue
        for path in changed_paths(before.manifest, edit.manifest):
            if live.get(path) not in (pushed.get(path), recent[0].manifest.get(path)):
                raise Conflict(
                    f"this would undo the edit that {edit.author} made to {path}"
                    f" in version {edit.number}, so nothing was pushed",
                    help="take it in with `reach registry pull`, or drop it with --force",
                )


async def roll_back(config: Path, db: Path | None, number: int | None, *, wait: float) -> Rollout:
    root, settings = project_root(config), read_settings(config)
    async with open_store(root, settings, db) as store:
        versions = RegistryVersions(store)
        before = after = await versions.get()
        if number is None and before.number == 1:
            raise ReachError("there is only one version", help="push the files that you want")
        earlier = await versions.get(number or before.number - 1)
        files = _with_keys_of(root, await versions.files(before), await versions.files(earlier))
        if manifest_of(files) != before.manifest:
            load_files(root, files)
            note = f"back to version {earlier.number}"
            after = await versions.add(before, files, Origin.ROLLBACK, _user(), note, time.time())
        return await _roll_out(store, settings, before, after, wait)


def _with_keys_of(
    root: Path, live: Mapping[str, str], earlier: Mapping[str, str]
) -> dict[str, str]:
    """A rollback must not bring a revoked key back, nor lock out those who have a new one."""
    (_, wanted), (path, old) = _api_keys(root, live), _api_keys(root, earlier)
    if wanted == old:
        return dict(earlier)
    return {**earlier, path: set_value(earlier.get(path, ""), ("server", "api_keys"), wanted)}


def _api_keys(root: Path, files: Mapping[str, str]) -> tuple[str, list[Any]]:
    """As written, with the path of their file."""
    path = settings_path(read_files(root, files)[0])
    settings = next(iter(read_yaml(files.get(path, ""), path)[0]), None) or {}
    return path, (settings.get("server") or {}).get("api_keys") or []


async def _roll_out(
    store: Store, settings: Settings, before: Version | None, after: Version, wait: float
) -> Rollout:
    await announce(settings, store, CHANGED)
    deadline = time.monotonic() + wait
    while True:
        replicas = await RegistryVersions(store).replicas(time.time())
        if all(each.number >= after.number for each in replicas) or time.monotonic() >= deadline:
            return Rollout(after.number, _changed(before, after), replicas)
        await asyncio.sleep(0.05)


async def history(config: Path, db: Path | None, limit: int) -> list[Change]:
    async with open_store(project_root(config), read_settings(config), db) as store:
        versions = await RegistryVersions(store).history(limit + 1)
    return [
        Change(it.number, it.created_at, it.origin, it.author, it.note, _changed(before, it))
        for it, before in zip(versions[:limit], [*versions[1:], None], strict=False)
    ]


def _changed(before: Version | None, after: Version) -> list[str]:
    return changed_paths(before.manifest if before else {}, after.manifest)


def _user() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # a container whose user has no name
        return "unknown"
