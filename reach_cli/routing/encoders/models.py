"""Finds a local model by folder or hub name, and compiles it once into the cache."""

import hashlib
import shutil
from collections.abc import Callable
from pathlib import Path
from weakref import WeakValueDictionary

import numpy as np

from reach_cli.core.errors import ReachError
from reach_cli.core.files import cache_dir
from reach_cli.routing.encoders.bert import GRAPH, WORDS, BertEncoder
from reach_cli.routing.encoders.tokens import TOKENIZER, write_tokenizers
from reach_cli.routing.progress import Progress

# Raise this with any change to the vectors that a compiled model gives.
_FORMAT = 4
_SIZES = "sizes.txt"
REQUIRED_FILES = ("config.json", TOKENIZER, "model.safetensors")
WAYS_OUT = (
    "route on text features alone with --model none; or name a folder that holds the model with "
    "--model PATH; or set HF_ENDPOINT to a mirror of the model hub"
)
# A server builds a router for each edit, and an encoder takes hundreds of megabytes.
_in_use: WeakValueDictionary[tuple[str, Path], BertEncoder] = WeakValueDictionary()


class ModelUnavailable(ReachError):
    def __init__(self, name: str, why: str) -> None:
        super().__init__(f'cannot use the model "{name}": {why}', help=WAYS_OUT)


def open_local(name: str, base: Path, progress: Progress) -> BertEncoder:
    """A relative folder is looked for under `base`."""
    folder = base / Path(name).expanduser()
    if folder.is_dir():
        if missing := [file for file in REQUIRED_FILES if not (folder / file).is_file()]:
            raise ModelUnavailable(name, f"{folder} has no {' and no '.join(missing)}")
        stats = [(folder / file).stat() for file in REQUIRED_FILES]
        source = f"{folder.resolve()} {[(stat.st_size, stat.st_mtime_ns) for stat in stats]}"
        return _open(name, source, lambda: folder, progress)
    if name.startswith((".", "~")) or Path(name).is_absolute():
        raise ModelUnavailable(name, f"there is no folder {folder}")

    def fetch() -> Path:
        from reach_cli.routing.encoders.hub import download

        try:
            return download(name, REQUIRED_FILES, progress)
        except ValueError as error:
            raise ModelUnavailable(name, str(error)) from None

    return _open(name, name, fetch, progress)


def _open(name: str, source: str, fetch: Callable[[], Path], progress: Progress) -> BertEncoder:
    key = hashlib.blake2b(f"{_FORMAT} {source}".encode(), digest_size=8).hexdigest()
    compiled = cache_dir() / "models" / key
    if not _is_whole(compiled):
        _compile_once(name, fetch, compiled, progress)
    try:
        encoder = _in_use.get((name, compiled)) or BertEncoder(name, compiled)
        return _in_use.setdefault((name, compiled), encoder)
    except Exception as error:  # Each of the three libraries has exceptions of its own.
        raise ReachError(
            f'the compiled copy of the model "{name}" cannot be loaded: {error}',
            help=f"delete {compiled} and run the command again",
        ) from None


def _is_whole(compiled: Path) -> bool:
    """A copy that was cut short, or has lost a file, is compiled again."""
    try:
        return (compiled / _SIZES).read_bytes() == _sizes(compiled)
    except OSError:
        return False


def _sizes(folder: Path) -> bytes:
    files = sorted(path for path in folder.glob("[!.]*") if path.name != _SIZES)
    return "".join(f"{path.name} {path.stat().st_size}\n" for path in files).encode()


def _compile_once(name: str, fetch: Callable[[], Path], compiled: Path, progress: Progress) -> None:
    from filelock import FileLock

    try:
        compiled.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(compiled.with_suffix(".lock")):
            if _is_whole(compiled):
                return
            folder = fetch()
            progress("Compiling the model", 0, 1)
            _compile(folder, compiled)
            progress("Compiling the model", 1, 1)
    except ValueError as error:
        raise ModelUnavailable(name, str(error)) from None
    except KeyError as error:
        raise ModelUnavailable(name, f"it lacks {error}") from None
    except OSError as error:
        raise ReachError(
            f'cannot keep the model "{name}" in {compiled.parent}: {error.strerror or error}',
            help="set REACH_CACHE_DIR to a folder that you can write to, or use --model none",
        ) from None


def _compile(folder: Path, compiled: Path) -> None:
    from reach_cli.routing.encoders.bert_graph import write_graph
    from reach_cli.routing.encoders.checkpoint import read_checkpoint

    checkpoint = read_checkpoint(folder)
    draft = compiled.with_suffix(".draft")
    try:
        draft.mkdir(exist_ok=True)
        (draft / GRAPH).write_bytes(write_graph(checkpoint))
        words = checkpoint.weights["embeddings.word_embeddings.weight"]
        np.save(draft / WORDS, words.astype(np.float16))
        write_tokenizers(folder, draft)
        (draft / _SIZES).write_bytes(_sizes(draft))
        shutil.rmtree(compiled, ignore_errors=True)
        draft.rename(compiled)
    finally:
        shutil.rmtree(draft, ignore_errors=True)
