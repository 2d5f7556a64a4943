"""Query logs, read as people save them."""

from reach_cli.offline.logs.files import LOG_SUFFIXES
from reach_cli.offline.logs.log import Log
from reach_cli.offline.logs.row import LogRow

__all__ = ["LOG_SUFFIXES", "Log", "LogRow"]
