"""Fitted routers on disk, named by their content."""

import zlib
from contextlib import suppress
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError
from safetensors.numpy import load_file, save

from reach_cli.core.files import cache_dir, write_whole
from reach_cli.routing.arrays import Arrays

# Raise this with any change to what a fit gives.
_FORMAT = 4
_MOST_BYTES = 2**30


def read_fitted(key: str) -> Arrays | None:
    try:
        arrays = load_file(_path(key))
    except (OSError, SafetensorError):
        return None
    if not np.array_equal(arrays.pop("checksum", ()), _checksum(arrays)):
        return None
    with suppress(OSError):
        _path(key).touch()
    return arrays


def keep_fitted(key: str, arrays: Arrays) -> None:
    """A cache that cannot be written costs time and nothing else."""
    with suppress(OSError):
        contiguous = {name: np.ascontiguousarray(array) for name, array in arrays.items()}
        write_whole(_path(key), save(contiguous | {"checksum": _checksum(contiguous)}))
        _drop_least_used(_path(key).parent)


def _checksum(arrays: Arrays) -> NDArray[np.int64]:
    """A file of the right length may still be damaged, and would route wrongly."""
    return np.array([zlib.crc32(arrays[name].data) for name in sorted(arrays)], np.int64)


def _path(key: str) -> Path:
    return cache_dir() / "routers" / f"{_FORMAT}-{key}.safetensors"


def _drop_least_used(folder: Path) -> None:
    files = [(path.stat(), path) for path in folder.glob("*.safetensors")]
    newest_first = sorted(files, key=lambda file: -file[0].st_mtime)
    size = 0
    for stat, path in newest_first[1:]:
        size += stat.st_size
        if size > _MOST_BYTES:
            path.unlink()
