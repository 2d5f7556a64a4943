"""The remote registry: numbered versions of a project's files, and which one each replica has."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum

import orjson

from reach_cli.core.errors import Conflict, NotFound
from reach_cli.core.store import Row, Store
from reach_cli.store.records.leases import owner_is_gone
from reach_cli.store.table import Table

CHANGED = "registry"
"""The topic of the hint that there is a newer version."""

TABLES = (
    Table(
        "registry_versions",
        {
            "number": int,
            "created_at": float,
            "origin": str,
            "author": str,
            "note": str,
            "manifest": str,
        },
        ("number",),
    ),
    # By content, so that a version costs only the files that it changed.
    Table("registry_texts", {"digest": str, "content": str}, ("digest",)),
    Table(
        "registry_replicas",
        {"owner": str, "host": str, "number": int, "refusal": str},
        ("owner",),
        expired=owner_is_gone("registry_replicas.owner"),
    ),
)

_TEXTS_AT_ONCE = 256


class Outrun(Conflict):
    code = "outrun"

    def __init__(self) -> None:
        super().__init__(
            "somebody else has changed the registry meanwhile, so nothing was saved",
            help="look at their change, then make yours again",
        )


class Origin(StrEnum):
    PUSH = "push"
    ROLLBACK = "rollback"
    EDIT = "edit"
    REGISTRATION = "registration"


@dataclass(frozen=True, slots=True)
class Version:
    number: int
    created_at: float
    origin: Origin
    author: str
    note: str
    manifest: Mapping[str, str]
    """Each file's digest."""


@dataclass(frozen=True, slots=True)
class Replica:
    host: str
    number: int
    """The newest version that it has tried."""
    refusal: str | None
    """Why it still serves an earlier one."""


def digest_of(text: str) -> str:
    return hashlib.blake2b(text.encode(), digest_size=16).hexdigest()


def manifest_of(files: Mapping[str, str]) -> dict[str, str]:
    return {path: digest_of(text) for path, text in sorted(files.items())}


def changed_paths(before: Mapping[str, str], after: Mapping[str, str]) -> list[str]:
    return sorted(path for path in {*before, *after} if before.get(path) != after.get(path))


def _version(row: Row) -> Version:
    return Version(row[0], row[1], Origin(row[2]), row[3], row[4], orjson.loads(row[5]))


class RegistryVersions:
    def __init__(self, store: Store) -> None:
        self._store = store

    async def newest_number(self) -> int:
        """0 before the first push."""
        [row] = await self._store.read("SELECT MAX(number) FROM registry_versions")
        return int(row[0] or 0)

    async def history(self, limit: int) -> list[Version]:
        """Newest first."""
        return await self._where("1 = 1 ORDER BY number DESC LIMIT ?", limit)

    async def since_last_push(self) -> list[Version]:
        """That push itself and what followed it, oldest first."""
        last_push = "SELECT MAX(number) FROM registry_versions WHERE origin = 'push'"
        return await self._where(f"number >= ({last_push}) ORDER BY number")

    async def get(self, number: int | None = None) -> Version:
        """By default the newest."""
        found = await (self.history(1) if number is None else self._where("number = ?", number))
        if found:
            return found[0]
        if number is None:
            raise NotFound("the store holds no registry yet", help="run: reach registry push")
        raise NotFound(f"there is no version {number}", help="list them: reach registry history")

    async def _where(self, condition: str, *parameters: int) -> list[Version]:
        columns = ", ".join(TABLES[0].columns)
        sql = f"SELECT {columns} FROM registry_versions WHERE {condition}"
        return [_version(row) for row in await self._store.read(sql, *parameters)]

    async def files(self, version: Version) -> dict[str, str]:
        texts = await self.texts(list(version.manifest.values()))
        return {path: texts[digest] for path, digest in version.manifest.items()}

    async def texts(self, digests: list[str]) -> dict[str, str]:
        """Those that some version has held."""
        texts: dict[str, str] = {}
        for start in range(0, len(digests), _TEXTS_AT_ONCE):
            some = digests[start : start + _TEXTS_AT_ONCE]
            marks = ", ".join("?" * len(some))
            sql = f"SELECT digest, content FROM registry_texts WHERE digest IN ({marks})"
            texts |= {row[0]: row[1] for row in await self._store.read(sql, *some)}
        return texts

    async def add(
        self,
        after: Version | None,
        files: Mapping[str, str],
        origin: Origin,
        author: str,
        note: str,
        now: float,
    ) -> Version:
        """Raises Outrun, and stores nothing, unless `after` is still the newest."""
        manifest, known = manifest_of(files), {*after.manifest.values()} if after else set()
        version = Version(after.number + 1 if after else 1, now, origin, author, note, manifest)
        row = (version.number, now, origin.value, author, note, orjson.dumps(manifest).decode())
        keep = "INSERT INTO registry_texts VALUES (?, ?) ON CONFLICT DO NOTHING"
        try:
            await self._store.transact(
                ("INSERT INTO registry_versions VALUES (?, ?, ?, ?, ?, ?)", row),
                *((keep, (d, files[path])) for path, d in manifest.items() if d not in known),
            )
        except Conflict:
            raise Outrun from None
        return version

    async def report(self, owner: str, replica: Replica) -> None:
        await self._store.transact(
            (
                "INSERT INTO registry_replicas VALUES (?, ?, ?, ?) ON CONFLICT (owner)"
                " DO UPDATE SET number = excluded.number, refusal = excluded.refusal",
                (owner, replica.host, replica.number, replica.refusal),
            )
        )

    async def replicas(self, now: float) -> list[Replica]:
        rows = await self._store.read(
            "SELECT host, number, refusal FROM registry_replicas"
            " JOIN leases ON leases.owner = registry_replicas.owner WHERE expires_at > ?"
            " ORDER BY host",
            now,
        )
        return [Replica(row[0], row[1], row[2]) for row in rows]
