"""Writes a stored version into a folder, without losing what was changed there."""

from pathlib import Path

from reach_cli.config.project import project_root, read_file, read_project, read_settings
from reach_cli.core.errors import Conflict
from reach_cli.core.files import write_whole
from reach_cli.offline.remote.versions import refuse_outside_files
from reach_cli.store.records.registry_versions import (
    RegistryVersions,
    Version,
    changed_paths,
    digest_of,
)
from reach_cli.wiring import open_store

_PULLED = Path(".reach/pulled")


def last_pulled(root: Path) -> int:
    """The version that this folder was last brought up to, or 0."""
    try:
        return int((root / _PULLED).read_text())
    except (FileNotFoundError, ValueError):
        return 0


async def pull(
    config: Path, db: Path | None, number: int | None, to: Path | None, *, force: bool
) -> tuple[Version, list[str]]:
    """Gives the paths that were written or deleted."""
    root = to or project_root(config)
    async with open_store(project_root(config), read_settings(config), db) as store:
        versions = RegistryVersions(store)
        version = await versions.get(number)
        files = await versions.files(version)
        # Only in a folder known to be this project is a file that the version lacks deleted.
        is_ours = to is None or last_pulled(to) > 0
        local = dict(read_project(to or config)[0].files) if is_ours else {}
        for path in files.keys() - local.keys():
            if (root / path).exists():
                local[path] = read_file(root / path, path).text
        changed = changed_paths(local, files)
        refuse_outside_files(changed)
        replaced = {path: digest_of(local[path]) for path in changed if path in local}
        stored = await versions.texts(list(replaced.values()))
    if not force and (unsaved := [path for path in replaced if replaced[path] not in stored]):
        raise Conflict(
            f"no version holds your changes to {', '.join(unsaved)}, so nothing was pulled",
            help="pull beside them with --to FOLDER and merge, or drop them with --force",
        )
    for path in changed:
        if path in files:
            write_whole(root / path, files[path])
        else:
            (root / path).unlink()
    write_whole(root / _PULLED, str(version.number))
    return version, changed
