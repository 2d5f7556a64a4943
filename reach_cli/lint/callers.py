"""The callers that a registry names but does not declare."""

from collections.abc import Iterator
from difflib import get_close_matches
from fnmatch import fnmatchcase

from reach_cli.config.declaration import Declaration
from reach_cli.config.registry import Registry
from reach_cli.core.decision import DEFAULT_CALLER
from reach_cli.core.place import Place

# Names that merely end alike, as order_agent and offer_agent do, stay below this.
_SLIP_OF_THE_FINGER = 0.88


def undeclared_callers(registry: Registry) -> Iterator[tuple[str, Place, str | None]]:
    """Each with its place, and the declared name that it is all but the same as."""
    keyed = [caller for key in registry.settings.server.api_keys for caller in key.caller]
    declared = {DEFAULT_CALLER, *registry.agents, *keyed}
    meant: dict[str, str | None] = {}
    for caller, holder, key, position in _named(registry):
        if caller in declared or any(sign in caller for sign in ":*?["):
            continue
        if any(fnmatchcase(caller, pattern) for pattern in keyed):
            continue
        if caller not in meant:
            close = get_close_matches(caller.lower(), declared, 1, _SLIP_OF_THE_FINGER)
            meant[caller] = close[0] if close else None
        yield caller, holder.place(key, position), meant[caller]


def _named(registry: Registry) -> Iterator[tuple[str, Declaration, str, int]]:
    policies = [agent.access_policy for agent in registry.declared_agents]
    lists: list[tuple[Declaration, str]] = [
        *((holder, "allowed_callers") for holder in (*policies, *registry.declared_tools)),
        *((rule.when, "caller") for rule in registry.settings.routing.rules if rule.when),
    ]
    for holder, key in lists:
        for position, caller in enumerate(getattr(holder, key) or ()):
            yield caller, holder, key, position
