"""Writes the server's log to stderr, as logfmt or JSON."""

import asyncio
import logging
import re
import sys
import time
from contextlib import suppress
from functools import lru_cache
from typing import Any

import orjson

from reach_cli.cli.output import printable
from reach_cli.core.logs import logger
from reach_cli.core.secrets import redact

_BARE = re.compile(r"[A-Za-z0-9_.:/@+*-]+")


@lru_cache(maxsize=1)
def _timestamp(second: int) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(second))


def _logfmt_value(text: str) -> str:
    return text if _BARE.fullmatch(text) else printable(orjson.dumps(printable(text)).decode())


class _Lines(logging.Formatter):
    def __init__(self, as_json: bool) -> None:
        super().__init__()
        self._as_json = as_json

    def format(self, record: logging.LogRecord) -> str:
        fields: dict[str, Any] = {
            "time": _timestamp(int(record.created)),
            "level": record.levelname.lower(),
            "event": record.getMessage(),
            **{k: v for k, v in getattr(record, "fields", {}).items() if v not in (None, "")},
        }
        if record.exc_info:
            fields["traceback"] = self.formatException(record.exc_info)
        if record.levelno > logging.INFO:
            fields = {k: redact(v) if isinstance(v, str) else v for k, v in fields.items()}
        if self._as_json:
            return orjson.dumps(fields, str).decode()
        values = list(map(str, fields.values()))
        if not _BARE.fullmatch("".join(values)):
            values = list(map(_logfmt_value, values))
        return " ".join(map("=".join, zip(fields, values, strict=True)))


class _Batched(logging.StreamHandler):  # type: ignore[type-arg]
    """Under load, the lines of one pass of the event loop share a write."""

    _records: list[logging.LogRecord] | None = None

    def emit(self, record: logging.LogRecord) -> None:
        try:
            loop = asyncio.get_running_loop()
        except RuntimeError:
            return super().emit(record)
        if record.name != logger.name or record.levelno > logging.INFO:
            return super().emit(record)
        if self._records is None:
            self._records = []
            loop.call_soon(self.flush)
        self._records.append(record)
        return None

    def flush(self) -> None:
        records, self._records = self._records, None
        with suppress(OSError):
            self.stream.write("".join([self.format(record) + "\n" for record in records or ()]))
            self.stream.flush()


def start_logging(log_format: str) -> None:
    """Other libraries speak only to warn: at INFO some of them log URLs that hold secrets."""
    handler = _Batched(sys.stderr)
    handler.setFormatter(_Lines(log_format == "json"))
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.logThreads = logging.logProcesses = logging.logMultiprocessing = False
    logger.setLevel(logging.INFO)
