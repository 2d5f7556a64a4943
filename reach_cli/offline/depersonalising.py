"""The form in which a user's message may join a registry."""

import re

_EMAIL = re.compile(r"[A-Za-z0-9._%+-]+@[A-Za-z0-9-]+(\.[A-Za-z0-9-]+)+")
_LONG_NUMBER = re.compile(r"\d(?:[ -]?\d){6,}")


def depersonalised(text: str) -> str:
    """Examples go into version control, and the digits of a phone number teach nothing."""
    text = _EMAIL.sub("name@example.com", text)
    return _LONG_NUMBER.sub(lambda number: re.sub(r"\d", "0", number[0]), text)
