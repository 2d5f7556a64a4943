"""A channel's name cannot stand in a URL, or is one that reach uses itself.

The name is the last part of `/webhook/NAME`, and part of each caller's name. Use letters, digits,
`_` and `-`. `api` and `callback` are taken.
"""

import re
from collections.abc import Iterator

from reach_cli.config.registry import Registry
from reach_cli.core.diagnostic import Severity
from reach_cli.lint.finding import Finding

SEVERITY = Severity.ERROR

_TAKEN = ("api", "callback")


def check(registry: Registry) -> Iterator[Finding]:
    settings = registry.settings
    for name in settings.channels:
        place = settings.place("channels", name, key=True)
        if name in _TAKEN:
            yield Finding(f'"{name}" is a name that reach uses itself', place, "choose another")
        elif not re.fullmatch(r"[\w-]{1,64}", name):
            help = "use up to 64 letters, digits, _ and -"
            yield Finding(f'"{name}" cannot be the name of a channel', place, help)
