"""Reads a description as the topics that it covers and those that it rules out."""

import re
from dataclasses import dataclass

_SENTENCE_END = re.compile(r"[。;；!！\n]|\.(?=\s|$)")
_BOUNDARY = re.compile(
    r"(?:但是?)?(?:[不勿](?:会|能|再|予)?(?:处理|處理|负责|負責|包括|包含|涉及|受理|解答|回答|用于|办理)"
    r"|(?:^|(?<=[,，、(（\s但]))不(?:支持|提供|含|管|做))"
    r"|(?<!who )(?<!that )(?<!which )\b(?:but\s+)?(?:(?:it|this agent)\s+)?(?:"
    r"(?:(?:does|do|will|can|should|must)\s*not|(?:doesn|don|won|can)['’]?t|never)\s+"
    r"(?:handle|cover|answer|process|support|manage|include|do|deal with|deals with|help with"
    r"|use for)s?"
    r"|(?:is\s+)?not\s+(?:responsible\s+|meant\s+)?for|except(?:\s+for)?|excluding|excludes)\b"
    r"|(?:\bbut |^\s*|(?<=, ))not\b(?: for\b)?(?! \w+ed\b| working\b)",
    re.IGNORECASE,
)
_LEAD_IN = re.compile(
    r"^\s*(?:只|仅|主要)?(?:处理|處理|负责|負責|支持|解答|回答|提供|用于)"
    r"|^\s*(?:only\s+)?(?:handles?|covers?|answers?|helps? with|deals? with)\s+"
    r"(?:questions (?:about|on)\s+)?",
    re.IGNORECASE,
)
_COVERS_AGAIN = re.compile(r"[,，]\s*(?=只|仅|负责|处理|only\b|handles\b)", re.IGNORECASE)
_REFERRAL = re.compile(
    r"[,，(（]\s*(?:请|交给|转|由|这些|那些|which\b|those\b|these\b|see\b|use\b|ask\b).*",
    re.IGNORECASE,
)
_BETWEEN_TOPICS = re.compile(
    r"[,，、:：()（）]|以及|或者|[和或]|(?<![涉普])及(?!时)|\b(?:and|n?or)\b"
)


@dataclass(frozen=True, slots=True)
class Description:
    summary: str
    """The description without what it rules out."""
    covers: tuple[str, ...]
    excludes: tuple[str, ...]


def split_description(text: str) -> Description:
    covered: list[str] = []
    excluded: list[str] = []
    for sentence in _SENTENCE_END.split(text):
        before, *after = _BOUNDARY.split(sentence)
        covered.append(before)
        for clause in after:
            ruled_out, *rest = _COVERS_AGAIN.split(clause)
            excluded.append(_REFERRAL.sub("", ruled_out))
            covered += rest
    covered = [part for clause in covered if (part := _LEAD_IN.sub("", clause).strip(" ,，(（"))]
    return Description(", ".join(covered), _topics(covered), _topics(excluded))


def _topics(clauses: list[str]) -> tuple[str, ...]:
    pieces = (piece for clause in clauses for piece in _BETWEEN_TOPICS.split(clause))
    topics = (_LEAD_IN.sub("", piece).strip() for piece in pieces)
    return tuple(dict.fromkeys(topic for topic in topics if len(topic) > 1))
