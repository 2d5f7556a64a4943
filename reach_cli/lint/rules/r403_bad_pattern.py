"""A rule's pattern is not a regular expression that reach can run.

Patterns are [RE2](https://github.com/google/re2/wiki/Syntax), which takes linear time on any
message and so has no lookahead, lookbehind or backreferences. To ask for two things at once, give
the rule both `keywords` and a `pattern`. Write patterns in single quotes.
"""

import re
from collections.abc import Iterator

from reach_cli.config.registry import Registry
from reach_cli.core.diagnostic import Severity
from reach_cli.lint.finding import Finding
from reach_cli.lint.routing_rules import pattern_fault

SEVERITY = Severity.ERROR


def check(registry: Registry) -> Iterator[Finding]:
    for rule in registry.settings.routing.rules:
        if rule.pattern and (fault := pattern_fault(rule.pattern)):
            help = "put \\ before a ( ) [ ] * + or ? that is meant as itself"
            if re.search(r"\(\?<?[=!]|\\[1-9]", rule.pattern):
                help = "RE2 has no lookaround or backreferences: use keywords, or a second rule"
            yield Finding(f"the pattern is not valid: {fault}", rule.place("pattern"), help)
