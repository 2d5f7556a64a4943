"""Keeps the vectors of a registry's texts on disk, so that an edit encodes only what it changed."""

import sqlite3
from collections.abc import Sequence
from contextlib import closing, suppress
from pathlib import Path

import numpy as np

from reach_cli.core.encoder import Encoder
from reach_cli.core.files import cache_dir
from reach_cli.routing.arrays import Floats
from reach_cli.routing.parallel import in_batches
from reach_cli.routing.progress import Progress

_SCHEMA = "CREATE TABLE IF NOT EXISTS vectors (text TEXT PRIMARY KEY, views INTEGER, data BLOB)"


def encode_examples(encoder: Encoder, texts: Sequence[str], progress: Progress) -> Floats:
    path = cache_dir() / "vectors" / f"{encoder.identity}.db"
    known = _read(path, texts)
    missing = [text for text in dict.fromkeys(texts) if text not in known]
    fresh: dict[str, Floats] = {}
    try:
        for batch, vectors in in_batches(encoder.encode, missing):
            fresh.update(zip(batch, vectors, strict=True))
            progress("Encoding examples", len(fresh), len(missing))
    finally:
        # Also after an interruption or a failed call: what was paid for is kept.
        _write(path, fresh)
    known |= fresh
    return np.stack([known[text] for text in texts])


def _connect(path: Path) -> closing[sqlite3.Connection]:
    path.parent.mkdir(parents=True, exist_ok=True)
    return closing(sqlite3.connect(path, timeout=30))


def _read(path: Path, texts: Sequence[str]) -> dict[str, Floats]:
    known: dict[str, Floats] = {}
    with suppress(sqlite3.Error, OSError), _connect(path) as db:
        for text in texts:
            for views, data in db.execute("SELECT views, data FROM vectors WHERE text = ?", [text]):
                known[text] = np.frombuffer(data, np.float16).reshape(views, -1)
    return known


def _write(path: Path, vectors: dict[str, Floats]) -> None:
    rows = ((text, len(views), views.tobytes()) for text, views in vectors.items())
    with suppress(sqlite3.Error, OSError), _connect(path) as db, db:
        db.execute(_SCHEMA)
        db.executemany("INSERT OR IGNORE INTO vectors VALUES (?, ?, ?)", rows)
