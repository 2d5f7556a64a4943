"""What several checks ask about the entries of `routing.rules`."""

from reach_cli.config.registry import Registry
from reach_cli.config.routing import Rule
from reach_cli.routing.patterns import compile_pattern


def pattern_fault(pattern: str) -> str | None:
    try:
        compile_pattern(pattern)
    except ValueError as error:
        return str(error)
    return None


def conditions(rule: Rule) -> dict[str, set[str]]:
    """What its `when` asks for, each with the values that will do."""
    if rule.when is None:
        return {}
    asked = {"caller": rule.when.caller, "channel": rule.when.channel, "tenant": rule.when.tenant}
    asked |= {f"metadata.{key}": values for key, values in rule.when.metadata.items()}
    return {name: set(values) for name, values in asked.items() if values}


def is_sound(rule: Rule) -> bool:
    """Whether the router could run it. One that it could not has a finding of its own."""
    if not rule.is_intact():
        return False
    if rule.pattern:
        return pattern_fault(rule.pattern) is None
    return bool(rule.keywords or conditions(rule))


def targets(rule: Rule, registry: Registry) -> list[str]:
    """The agents that it may send a message to."""
    owners = registry.owners.get(rule.capability or "", ())
    return [rule.agent] if rule.agent else [owner.name for owner in owners]
