"""Files that reach keeps and writes."""

import os
import shutil
from pathlib import Path


def cache_dir() -> Path:
    from platformdirs import user_cache_path

    override = os.environ.get("REACH_CACHE_DIR")
    return Path(override) if override else user_cache_path("reach")


def write_whole(path: Path, content: str | bytes) -> None:
    """Replace a file in one step, so that a crash or a full disk leaves the old one."""
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{os.urandom(4).hex()}.tmp")
    try:
        draft.write_bytes(content.encode() if isinstance(content, str) else content)
        if path.exists():
            shutil.copymode(path, draft)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
