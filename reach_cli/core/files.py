"""Files that reach keeps and writes."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


def cache_dir() -> Path:
    from platformdirs import user_cache_path

    override = os.environ.get("REACH_CACHE_DIR")
    return Path(override) if override else user_cache_path("reach")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A draft that replaces `path` in one step, so a crash or a full disk leaves the old file."""
    if path.exists() and not path.is_file():
        yield path  # a pipe or a terminal
        return
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{os.urandom(4).hex()}.tmp")
    try:
        yield draft
        # Else a power cut may keep the new name and lose the content.
        with draft.open("rb+") as written:
            os.fsync(written.fileno())
        if path.exists():
            shutil.copymode(path, draft)
        draft.replace(path)
    except OSError as error:
        if error.filename in (None, str(draft)):
            error.filename = str(path)
        raise
    finally:
        draft.unlink(missing_ok=True)


def write_whole(path: Path, content: str | bytes) -> None:
    with replacing(path) as draft:
        draft.write_bytes(content.encode() if isinstance(content, str) else content)
