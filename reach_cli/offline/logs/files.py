"""Finds log files, unpacks them, and tells their format by what is in them."""

import gzip
import io
import os
import re
import shutil
import tempfile
import zlib
from codecs import register_error
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import IO, cast

from reach_cli.core import bounds
from reach_cli.core.decoding import encoding_of
from reach_cli.core.errors import ReachError, TooLarge
from reach_cli.offline.logs.delimited import read_delimited
from reach_cli.offline.logs.json_records import read_json, read_json_lines
from reach_cli.offline.logs.row import Record
from reach_cli.offline.logs.workbook import read_workbook

_JSON_SUFFIXES = (".jsonl", ".ndjson", ".json")
LOG_SUFFIXES = (*_JSON_SUFFIXES, ".csv", ".tsv", ".xlsx")

_GZIP, _ZIP, _OLD_EXCEL = b"\x1f\x8b", b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_JSON_DOCUMENT = re.compile(r'\[\s*[{"\[\]]|\{\s*\n')
_WHOLE_OBJECTS = re.compile(r"^\{.*\}\s*\n", re.MULTILINE)
_SAMPLE_BYTES = 64 * 1024

# Bytes that do not decode become a lone surrogate, which gets their row reported.
_MARK = "reach.mark"
register_error(_MARK, lambda error: ("\udcff", cast(UnicodeDecodeError, error).end))


def _suffix(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def log_files(paths: Sequence[Path]) -> list[Path]:
    """The files named, and the logs under each folder in name order; each one once."""
    found = []
    for path in paths:
        if not path.exists():
            raise ReachError(f"{path} does not exist", help="name a log file, or a folder of them")
        inside = [path] if not path.is_dir() else sorted(_logs_under(path))
        if not inside:
            raise ReachError(f"{path} holds no log", help=f"logs end in {' '.join(LOG_SUFFIXES)}")
        found += inside
    return list({path.resolve(): path for path in found}.values())


def _logs_under(folder: Path) -> Iterator[Path]:
    for path in folder.rglob("*"):
        # "~$" starts the lock file that Excel keeps beside an open workbook.
        hidden = any(part.startswith((".", "~$")) for part in path.relative_to(folder).parts)
        if _suffix(path) in LOG_SUFFIXES and path.is_file() and not hidden:
            yield path


def shown_name(path: Path) -> str:
    """A name that came out of a Windows archive may not be valid text."""
    return os.fsencode(path).decode(errors="replace")


def is_store(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as stream:
        return _starts_with(stream, b"SQLite format 3\0")


def read_file(
    path: Path, encoding: str | None, remark: Callable[[str], None], expect: Callable[[int], None]
) -> Iterator[tuple[str, Iterator[Record]]]:
    """Each table in the file, with its name. `expect` hears about how many rows are to come."""
    source = shown_name(path)
    with ExitStack() as opened:
        stream: IO[bytes] = opened.enter_context(path.open("rb"))
        if not stream.seekable():
            pipe, stream = stream, opened.enter_context(tempfile.TemporaryFile())
            shutil.copyfileobj(pipe, stream)
        packed = _starts_with(stream, _GZIP)
        if packed:
            stream = cast("IO[bytes]", opened.enter_context(gzip.open(stream)))
        lines, sample = _survey(stream, source, packed)
        if _starts_with(stream, _OLD_EXCEL):
            raise ReachError(
                f"{source} is an old .xls workbook, or has a password",
                help="save it as .xlsx or .csv, without a password",
            )
        if _starts_with(stream, _ZIP):
            yield from read_workbook(stream, source, remark)
            return
        expect(lines)
        text = io.TextIOWrapper(stream, encoding or encoding_of(sample), _MARK)
        try:
            records = _text_records(text, path)
        except UnicodeError:
            message = f"{source} is not text in {text.encoding}"
            raise ReachError(message, help="correct --encoding, or leave it out") from None
        yield source, records


def _starts_with(stream: IO[bytes], magic: bytes) -> bool:
    stream.seek(0)
    start = stream.read(len(magic))
    stream.seek(0)
    return start == magic


def _survey(stream: IO[bytes], source: str, packed: bool) -> tuple[int, bytes]:
    """Counts the lines and takes those that show the encoding, before any row is used."""
    size, lines, sample = 0, 0, b""
    try:
        while block := stream.read(_SAMPLE_BYTES) + stream.readline(bounds.LOG_ROW_BYTES):
            size += len(block)
            if packed and size > bounds.LOG_UNPACKED_BYTES:
                raise TooLarge(
                    f"{source} unpacks to more than {bounds.LOG_UNPACKED_BYTES // bounds.MIB} MiB",
                    help="unpack it yourself: a plain file may be of any size",
                )
            lines += block.count(b"\n")
            if not sample or (sample.isascii() and not block.isascii()):
                sample = block
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise ReachError(f"{source} is damaged: {error}", help="copy or pack it again") from None
    return lines, b"\n".join(line for line in sample.splitlines() if not line.isascii())


def _text_records(text: io.TextIOWrapper, path: Path) -> Iterator[Record]:
    head = text.read(_SAMPLE_BYTES).lstrip("\ufeff").strip()
    text.seek(0)
    if not head:
        return read_json_lines(text)
    is_line_by_line = _WHOLE_OBJECTS.search(head) is not None
    if _JSON_DOCUMENT.match(head) or (_suffix(path) == ".json" and not is_line_by_line):
        return read_json(text, shown_name(path))
    if head.startswith("{") or _suffix(path) in _JSON_SUFFIXES:
        return read_json_lines(text)
    return read_delimited(text, shown_name(path))
