"""The registry to compare against: at a path, or as it stood at a git ref."""

import io
import os
import subprocess
import tempfile
from dataclasses import replace
from pathlib import Path

from reach_cli.config.discovery import is_yaml
from reach_cli.config.project import project_root
from reach_cli.config.registry import Registry
from reach_cli.core.errors import ReachError
from reach_cli.lint.load import load_registry

_LINK = b"120000"


def load_base(base: str, config: Path) -> Registry:
    """`config` names the working project, whose place in its repository a ref shares."""
    root = project_root(config)
    if os.path.exists(base):
        if _is_ref(root, base):
            raise ReachError(
                f'the base "{base}" is both a path and a git ref',
                help=f"write ./{base} for the path, or {base}~0 for the ref",
            )
        return _load(Path(base), base)
    neither = f'the base "{base}" is not a path, and'
    cure = "commit the project to git, or name a copy of it: --base FOLDER"
    outside = ReachError(f"{neither} {root} is not in git", help=cure)
    prefix = _git(root, "rev-parse", "--show-prefix", failing=outside)
    if base != "HEAD":
        cure = "name a folder, branch, tag or commit; a shallow clone must `git fetch` it first"
    commit = _commit(root, base, failing=ReachError(f"{neither} git has no such ref", help=cure))
    with tempfile.TemporaryDirectory() as folder:
        _check_out_yaml(root, commit, Path(folder))
        project = Path(folder, os.fsdecode(prefix.rstrip(b"\n")))
        settings = project if config.is_dir() else project / config.name
        if not settings.exists():
            raise ReachError(f"the project is not in {base}", help="commit it, or name a later ref")
        # A model's folder is relative to the root, and is not in git.
        return replace(_load(settings, base), root=root)


def _commit(root: Path, ref: str, failing: ReachError | None = None) -> str:
    asked = ("rev-parse", "--verify", "--quiet", "--end-of-options", f"{ref}^{{commit}}")
    return _git(root, *asked, failing=failing).decode().strip()


def _is_ref(root: Path, name: str) -> bool:
    try:
        return bool(_commit(root, name))
    except ReachError:
        return False


def _load(config: Path, base: str) -> Registry:
    try:
        return load_registry(config)
    except ReachError as error:
        place = f"{error.place}: " if error.place else ""
        message = f'the base "{base}" cannot be loaded: {place}{error.message}'
        raise ReachError(message, help="name a base that passes: reach validate") from None


def _check_out_yaml(root: Path, commit: str, folder: Path) -> None:
    """From the whole repository, since agents may be kept outside the project's folder."""
    listing = _git(root, "ls-tree", "-r", "-z", "--full-tree", commit)
    entries = []
    for entry in filter(None, listing.split(b"\0")):
        facts, _, name = entry.partition(b"\t")
        mode, kind, blob = facts.split()
        path = Path(os.path.normpath(folder / os.fsdecode(name)))
        if (
            kind == b"blob"
            and path.is_relative_to(folder)
            and (is_yaml(path.name) or mode == _LINK)
        ):
            entries.append((mode == _LINK, path, blob))
    # Links come last, so that nothing is written through one.
    entries.sort()
    asked = b"".join(blob + b"\n" for _, _, blob in entries)
    contents = io.BytesIO(_git(root, "cat-file", "--batch", stdin=asked))
    for _, path, _ in entries:
        path.parent.mkdir(parents=True, exist_ok=True)
    for is_link, path, _ in entries:
        content = contents.read(int(contents.readline().split()[2]) + 1)[:-1]
        if is_link:
            path.symlink_to(os.fsdecode(content))
        else:
            path.write_bytes(content)


def _git(
    root: Path, *arguments: str, stdin: bytes = b"", failing: ReachError | None = None
) -> bytes:
    try:
        done = subprocess.run(["git", *arguments], cwd=root, input=stdin, capture_output=True)
    except FileNotFoundError:
        raise ReachError("a base that is not a path needs git", help="install git") from None
    if done.returncode:
        said = done.stderr.decode(errors="replace").strip()
        error = failing or ReachError(f"git {arguments[0]} failed")
        error.help = f"{said}\n{error.help or ''}".strip()
        raise error
    return done.stdout
