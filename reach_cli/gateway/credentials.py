"""Keeps a user's credentials away from agents and traces."""

import re
from typing import Any

_CREDENTIAL = re.compile(
    r"(authori[sz]ation|cookies?|passw(or)?d|secret|credentials?|bearer|jwt|token"
    r"|(api|access|private|secret|session)[-_ ]?key)$",
    re.IGNORECASE,
)


def without_credentials(value: Any) -> Any:
    """Metadata without the entries, at any depth, whose names say that they are credentials."""
    if isinstance(value, dict):
        return {k: without_credentials(v) for k, v in value.items() if not _CREDENTIAL.search(k)}
    if isinstance(value, list):
        return [without_credentials(item) for item in value]
    return value
