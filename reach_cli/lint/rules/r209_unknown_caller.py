"""A caller is named that nothing declares.

A caller is `user_proxy`, an agent, the `caller` of a key under `server.api_keys`, or has a prefix,
as `im_user:*` does. Once the server has keys, nobody can speak as any other.
"""

from collections.abc import Iterator

from reach_cli.config.registry import Registry
from reach_cli.core.diagnostic import Severity
from reach_cli.lint.callers import undeclared_callers
from reach_cli.lint.finding import Finding

SEVERITY = Severity.WARNING


def check(registry: Registry) -> Iterator[Finding]:
    for caller, place, meant in undeclared_callers(registry):
        if not meant:
            help = "name an agent, user_proxy, an API key's caller, or a prefixed one: im_user:*"
            yield Finding(f'there is no caller "{caller}"', place, help, sought=caller)
