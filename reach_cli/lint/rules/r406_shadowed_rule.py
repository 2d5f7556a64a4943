"""A rule, or one of its keywords, can never win, because an earlier rule takes all its messages.

Rules go by `priority`, highest first, and then in file order.

```yaml
routing:
  rules:
    - {keywords: [退款], agent: order_agent}
    - {keywords: [退款进度], agent: finance_agent}   # holds 退款: needs a higher priority
```
"""

import re
from collections.abc import Iterator
from itertools import takewhile

from reach_cli.config.registry import Registry
from reach_cli.config.routing import Rule
from reach_cli.core.diagnostic import Severity
from reach_cli.core.place import Place
from reach_cli.lint.finding import Finding
from reach_cli.lint.routing_rules import conditions, is_sound
from reach_cli.routing.patterns import compile_pattern
from reach_cli.routing.texts import for_rules

SEVERITY = Severity.WARNING


def check(registry: Registry) -> Iterator[Finding]:
    rules = sorted(filter(is_sound, registry.settings.routing.rules), key=lambda it: -it.priority)
    if len(rules) < 2:
        return
    from reach_cli.routing.rules import RuleBook

    # Patterns are compared as written, so the book holds each rule's keywords alone.
    worded = [rule.model_copy(update={"pattern": None}) for rule in rules]
    ranks = {id(rule): rank for rank, rule in enumerate(worded)}
    book = RuleBook(worded)

    def winner(rank: int, keyword: str) -> Rule | None:
        met = (ranks[id(rule)] for rule in book.worded_for(for_rules(keyword)))
        earlier = (rules[each] for each in takewhile(lambda each: each < rank, met))
        return next((rule for rule in earlier if _covers(rule, rules[rank], keyword)), None)

    help = "give this rule a higher `priority`, or remove what cannot win"
    for rank, rule in enumerate(rules):
        winners = [winner(rank, keyword) for keyword in rule.keywords or ("",)]
        if winners[0] and all(winners):
            message = "this rule never wins: an earlier one shadows it"
            yield Finding(message, rule.place(), help, _shown(winners[0]))
            continue
        for position, earlier in enumerate(winners):
            if earlier and (earlier.agent, earlier.capability) != (rule.agent, rule.capability):
                message = f'the keyword "{rule.keywords[position]}" is shadowed by an earlier rule'
                place = rule.place("keywords", position)
                yield Finding(message, place, help, _shown(earlier))


def _shown(rule: Rule) -> tuple[tuple[Place, str]]:
    return ((rule.place(), "this one takes those messages first"),)


def _covers(earlier: Rule, later: Rule, keyword: str) -> bool:
    """Keywords aside, whether `earlier` meets every message that `later` meets by `keyword`."""
    narrower = conditions(later)
    for name, values in conditions(earlier).items():
        if name not in narrower or not narrower[name] <= values:
            return False
    if not earlier.pattern or earlier.pattern == later.pattern:
        return True
    # A pattern that looks at what surrounds its match may fail on a longer message.
    looks_around = re.search(r"(?<!\[)\^|\$|\\[AzbB]", earlier.pattern)
    return not looks_around and bool(compile_pattern(earlier.pattern).search(for_rules(keyword)))
