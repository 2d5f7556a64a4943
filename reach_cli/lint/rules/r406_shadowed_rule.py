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
from functools import cache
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

# Such a pattern may match a keyword, and still fail on a longer message that holds it.
_LOOKS_AROUND = re.compile(r"(?<!\[)\^|\$|\\[AzbB]")


def check(registry: Registry) -> Iterator[Finding]:
    rules = sorted(filter(is_sound, registry.settings.routing.rules), key=lambda it: -it.priority)
    if len(rules) < 2:
        return
    from reach_cli.routing.rules import RuleBook

    # Patterns are compared as written, so the book holds each rule's keywords alone.
    worded = [rule.model_copy(update={"pattern": None}) for rule in rules]
    ranks = {id(rule): rank for rank, rule in enumerate(worded)}
    book, compiled = RuleBook(worded), cache(compile_pattern)

    def winner(rank: int, keyword: str) -> Rule | None:
        text, later = for_rules(keyword), rules[rank]
        met = (ranks[id(rule)] for rule in book.worded_for(text))
        for earlier in (rules[each] for each in takewhile(lambda each: each < rank, met)):
            pattern = earlier.pattern
            is_met = (
                not pattern
                or pattern == later.pattern
                or (text and not _LOOKS_AROUND.search(pattern) and compiled(pattern).search(text))
            )
            if is_met and _asks_no_more(earlier, later):
                return earlier
        return None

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


def _asks_no_more(earlier: Rule, later: Rule) -> bool:
    """Whether every sender that meets the `when` of `later` meets that of `earlier`."""
    narrower = conditions(later)
    asked = conditions(earlier).items()
    return all(name in narrower and narrower[name] <= values for name, values in asked)
