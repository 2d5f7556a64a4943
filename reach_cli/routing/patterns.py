"""A rule's pattern, compiled with RE2 so that it runs in linear time on any message."""

import re
from typing import Protocol

from reach_cli.core.text import normalize

_CODE_POINT = re.compile(r"\\(?:u([0-9a-fA-F]{4})|.)", re.DOTALL)
_BEYOND_ASCII = re.compile(r"\\\\|\\?([^\x00-\x7f]+)")


class Pattern(Protocol):
    def search(self, text: str) -> object | None: ...


def compile_pattern(pattern: str) -> Pattern:
    """For searching normalised text. Raises ValueError with RE2's reason."""
    import re2

    options = re2.Options()
    options.case_sensitive = False
    options.log_errors = False
    options.never_capture = True
    pattern = _BEYOND_ASCII.sub(_folded, pattern)
    pattern = _CODE_POINT.sub(lambda found: rf"\x{{{found[1]}}}" if found[1] else found[0], pattern)
    try:
        compiled: Pattern = re2.compile(pattern, options)
    except re2.error as error:
        reason = error.args[0]
        raise ValueError(
            reason.decode(errors="replace") if isinstance(reason, bytes) else reason
        ) from None
    return compiled


def _folded(found: re.Match[str]) -> str:
    """Folded as messages are. A full-width bracket becomes a literal one, not a group."""
    return re.escape(normalize(found[1]) or " ") if found[1] else found[0]
