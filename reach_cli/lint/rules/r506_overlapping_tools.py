"""Two tools' descriptions overlap, so a model cannot tell which to call.

Keep each description short, and leave a neighbour's job out of it.

```yaml
description: Look up an order's status, shipping progress and estimated delivery time.
description: Look up the shipping progress and estimated delivery time.   # another tool
```

The check compares wording, not meaning. Sentences that many tools share count for nothing, and
neither do two tools that different agents use and no agent has together.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import chain, pairwise

from reach_cli.config.registry import Registry
from reach_cli.core.diagnostic import Severity
from reach_cli.core.text import HAN, bare, normalize
from reach_cli.lint.finding import Finding

SEVERITY = Severity.WARNING

_LEAST_SHARE = 0.6
_LEAST_TERMS = 3
_BOILERPLATE_FROM = 5
_SMALL_WORDS = re.compile(
    r"\b(?:a|an|the|of|for|to|and|or|by|in|on|its?|one|with|from|given|is|this|that|s)\b|s\b"
    "|[的和与及]"
)
_TOKENS = re.compile(f"{HAN.pattern}|[a-z0-9]+")


def check(registry: Registry) -> Iterator[Finding]:
    tools = [tool for tool in registry.tools.values() if tool.description]
    users = defaultdict(set)
    for agent in registry.declared_agents:
        for name in agent.tools:
            users[name].add(agent.name)
    terms = [_terms(tool.description) for tool in tools]
    spread = Counter(chain.from_iterable(terms))
    earlier: dict[object, list[int]] = defaultdict(list)
    for at, tool in enumerate(tools):
        own = terms[at] = {term for term in terms[at] if spread[term] < _BOILERPLATE_FROM}
        shared = Counter(chain.from_iterable(earlier[term] for term in own))
        alike = earlier[bare(tool.description)][:1] + [
            other
            for other, count in shared.most_common()
            if count >= max(_LEAST_TERMS, _LEAST_SHARE * min(len(own), len(terms[other])))
            and tools[other].writes == tool.writes
        ]
        for other in (tools[index] for index in alike):
            mine, theirs = users[tool.name], users[other.name]
            if mine & theirs or not (mine and theirs):
                yield Finding(
                    f'the descriptions of tools "{other.name}" and "{tool.name}" overlap',
                    tool.place("description"),
                    "say what only this tool does, and take that out of the other's",
                    ((other.place("description"), f'tool "{other.name}"'),),
                )
                break
        for key in (*own, bare(tool.description)):
            earlier[key].append(at)


def _terms(description: str) -> set[tuple[str, str]]:
    """Neighbouring words, or neighbouring characters in Chinese."""
    return set(pairwise(_TOKENS.findall(_SMALL_WORDS.sub("", normalize(description)))))
