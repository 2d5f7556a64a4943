r"""A pattern is valid, but does not do what it seems to.

- One that matches empty text, such as `refund|` or `\d*`, matches every message.
- `\b` knows only ASCII words, so `\b退款\b` misses 我要退款. Leave it out next to Chinese.
- In double quotes YAML reads `\b` as a backspace. Write patterns in single quotes.
"""

import re
from collections.abc import Iterator

from reach_cli.config.registry import Registry
from reach_cli.core.diagnostic import Severity
from reach_cli.core.text import HAN
from reach_cli.lint.finding import Finding
from reach_cli.lint.routing_rules import pattern_fault
from reach_cli.routing.patterns import compile_pattern

SEVERITY = Severity.WARNING

_BOUNDARY_BY_CHINESE = re.compile(rf"\\b\(?{HAN.pattern}|{HAN.pattern}\)?\\b")


def check(registry: Registry) -> Iterator[Finding]:
    for rule in registry.settings.routing.rules:
        if not rule.pattern or pattern_fault(rule.pattern):
            continue
        place, search = rule.place("pattern"), compile_pattern(rule.pattern).search
        if "\b" in rule.pattern:
            yield Finding("\\b in double quotes is a backspace", place, "use single quotes")
        elif _BOUNDARY_BY_CHINESE.search(rule.pattern):
            yield Finding("\\b does not work next to Chinese", place, "leave it out")
        elif search("") and search("\N{SNOWMAN}") and not (rule.keywords or rule.when):
            help = "look for a stray |, or a * that should be +"
            yield Finding("the pattern matches every message", place, help)
