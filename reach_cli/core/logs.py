"""Structured log lines. Users' text is never one of the fields."""

import logging
from typing import Any

logger = logging.getLogger("reach")

# A command that keeps no log reports in its own words, so only faults reach its stderr.
if logging.lastResort:
    logging.lastResort.setLevel(logging.ERROR)


def log(event: str, level: int = logging.INFO, **fields: Any) -> None:
    if logger.isEnabledFor(level):
        # Built by hand: finding the calling line costs more than the rest of the record.
        record = logger.makeRecord(logger.name, level, "", 0, event, (), None, extra=None)
        record.fields = fields
        logger.handle(record)


def warn(event: str, **fields: Any) -> None:
    log(event, logging.WARNING, **fields)
