"""Unguessable ids. The system is asked in bulk, since each call to it gives up the GIL."""

import os

_SIZE = 16
_unused: list[str] = []

if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_unused.clear)


def random_hex(size: int) -> str:
    """`size` bytes, at most 16, as hexadecimal digits."""
    while True:
        try:
            return _unused.pop()[: size * 2]
        except IndexError:
            _unused.extend(os.urandom(_SIZE * 256).hex(" ", _SIZE).split())
