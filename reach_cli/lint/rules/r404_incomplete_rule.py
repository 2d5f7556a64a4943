"""A rule has no condition, or nowhere to send the message.

With no `keywords`, `pattern` or `when` it would take every message; for the messages that nothing
else takes, use `routing.fallback`. It also needs an `agent` or a `capability`.
"""

from collections.abc import Iterator

from reach_cli.config.registry import Registry
from reach_cli.core.diagnostic import Severity
from reach_cli.lint.finding import Finding
from reach_cli.lint.routing_rules import conditions

SEVERITY = Severity.ERROR


def check(registry: Registry) -> Iterator[Finding]:
    for rule in registry.settings.routing.rules:
        if not rule.is_intact():
            continue
        if not (rule.agent or rule.capability):
            message, help = "this rule sends the message nowhere", "add `agent` or `capability`"
            yield Finding(message, rule.place(), help)
        if not (rule.keywords or rule.pattern or conditions(rule)):
            message = "this rule has no condition, so it takes every message"
            yield Finding(message, rule.place(), "add `keywords`, `pattern` or `when`")
        for position, keyword in enumerate(rule.keywords):
            if not keyword.strip():
                yield Finding(
                    "this keyword is empty", rule.place("keywords", position), "remove it"
                )
