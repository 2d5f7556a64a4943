"""A rule sends an agent's own example or alias to another agent.

Rules come first and a hit is final, so the example never reaches its agent. Usually the keyword is
too broad: `refund` also catches "is there a refund fee on my invoice?". Narrow the rule, or move
the example. Rules with a `when` are not counted.
"""

from collections.abc import Iterator

from reach_cli.config.examples import examples_of, teams_of
from reach_cli.config.registry import Registry
from reach_cli.core.diagnostic import Severity
from reach_cli.lint.finding import Finding
from reach_cli.lint.routing_rules import is_sound, targets
from reach_cli.routing.texts import for_rules

SEVERITY = Severity.WARNING


def check(registry: Registry) -> Iterator[Finding]:
    rules = [rule for rule in registry.settings.routing.rules if not rule.when and is_sound(rule)]
    if not rules:
        return
    from reach_cli.routing.rules import RuleBook

    book, teams = RuleBook(rules), teams_of(registry)
    for example in examples_of(registry):
        rule = next(book.worded_for(for_rules(example.text)), None)
        takers = [name for name in targets(rule, registry) if name in teams] if rule else []
        if rule and takers and all(teams[name] != example.team for name in takers):
            yield Finding(
                f'a rule sends "{example.text}", an {example.kind} of agent '
                f'"{example.agent}", to "{takers[0]}"',
                example.place,
                f"narrow the rule, or move the {example.kind}",
                ((rule.place("keywords" if rule.keywords else "pattern"), "this rule"),),
            )
