"""Finds the first rule that a message meets, in one pass however many keywords there are."""

from collections.abc import Iterator, Mapping, Sequence
from fnmatch import fnmatchcase
from typing import Any

from ahocorasick_rs import AhoCorasick

from reach_cli.config.routing import Rule, When
from reach_cli.core.decision import RoutingContext
from reach_cli.routing.patterns import compile_pattern
from reach_cli.routing.texts import for_rules

# Scripts from here on, and Thai, are written without spaces between words.
_FIRST_UNSPACED = "\u2e80"


class RuleBook:
    def __init__(self, rules: Sequence[Rule]) -> None:
        self._rules = sorted(rules, key=lambda rule: -rule.priority)
        self._patterns = [
            compile_pattern(rule.pattern) if rule.pattern else None for rule in self._rules
        ]
        self._without_keywords = [
            rank for rank, rule in enumerate(self._rules) if not rule.keywords
        ]
        ranks: dict[str, list[int]] = {}
        for rank, rule in enumerate(self._rules):
            for keyword in filter(None, map(for_rules, rule.keywords)):
                ranks.setdefault(keyword, []).append(rank)
        self._ranks = list(ranks.values())
        self._keywords = AhoCorasick(list(ranks))

    def matches(self, text: str, context: RoutingContext) -> Iterator[Rule]:
        """Best first. `text` is normalised."""
        for rule in self.worded_for(text):
            if rule.when is None or _applies(rule.when, context):
                yield rule

    def worded_for(self, text: str) -> Iterator[Rule]:
        """The rules whose keywords and pattern the text meets, best first."""
        found = {
            keyword
            for keyword, start, end in self._keywords.find_matches_as_indexes(
                text, overlapping=True
            )
            if _stands_alone(text, start, end)
        }
        ranks = {rank for keyword in found for rank in self._ranks[keyword]}
        for rank in sorted(ranks.union(self._without_keywords)):
            pattern = self._patterns[rank]
            if pattern is None or pattern.search(text):
                yield self._rules[rank]


def holds_keyword(text: str, keyword: str) -> bool:
    """Both are normalised."""
    start = text.find(keyword) if keyword else -1
    while start >= 0 and not _stands_alone(text, start, start + len(keyword)):
        start = text.find(keyword, start + 1)
    return start >= 0


def _stands_alone(text: str, start: int, end: int) -> bool:
    return not (_splits_a_word(text, start) or _splits_a_word(text, end))


def _splits_a_word(text: str, at: int) -> bool:
    if not 0 < at < len(text):
        return False
    pair = text[at - 1 : at + 1]
    return pair.isalnum() and max(pair) < _FIRST_UNSPACED and not "\u0e00" <= max(pair) <= "\u0e7f"


def _applies(when: When, context: RoutingContext) -> bool:
    return (
        (not when.caller or any(fnmatchcase(context.caller, caller) for caller in when.caller))
        and (not when.channel or context.channel in when.channel)
        and (not when.tenant or context.tenant in when.tenant)
        and all(_has_value(context.metadata, key, values) for key, values in when.metadata.items())
    )


def _has_value(metadata: Mapping[str, Any], key: str, wanted: Sequence[str]) -> bool:
    """A rule's values are the text that was typed; a request's may be numbers, flags or lists."""
    given = metadata.get(key)
    accepted = {for_rules(value) for value in wanted}
    values = given if isinstance(given, list) else [given]
    return any(value is not None and for_rules(str(value)) in accepted for value in values)
