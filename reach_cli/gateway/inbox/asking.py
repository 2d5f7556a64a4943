"""Whether there are people to ask for, and whether a message asks for one."""

import re

from reach_cli.config.registry import Registry
from reach_cli.core.text import bare, normalize

_LONGEST_REQUEST = 200
_PERSON = r"(?:(?:a|an|the|some) )?(?:(?:real|live|actual) )?"
_ONE_WORD = re.compile(
    rf"\W*{_PERSON}(?:human|person|agent|operator|representative)(?:\W+(?:please|pls|now))?\W*"
)
_ASKING = re.compile(
    r"\b(?:talk|speak|chat|connect me|transfer me|put me through) (?:to|with) "
    rf"{_PERSON}(?:human(?! resource)|person|agent|operator|representative|someone real)\b"
    r"|\b(?:want|need|get me|give me) (?:a|an) (?:human(?: being| agent)?\W*(?:please\W*)?$"
    r"|(?:real|live|actual) (?:human|person|agent))"
    r"|^\W*(?:人工|真人)\W*$|(?:转|转接|找|要|接|叫)个?(?:人工|真人)(?!智能|费|成本|草)"
    r"|(?:人工|真人)(?:客服|服务)"
)
_DECLINING = re.compile(
    r"\b(?:don['’]?t|do not|no) (?:want|need|wish|have|transfer|connect)\b(?!.*\b(?:ro)?bot\b)"
    r"|(?:不要|不用|不想|不需要|无需|别)(?:给我|帮我)?(?:转|转接|找)?(?:人工|真人)"
)


def is_staffed(registry: Registry) -> bool:
    """Without people at the inbox, a request for one would only silence the bot."""
    human, fallback = registry.settings.human, registry.settings.routing.fallback
    if human.enabled is not None:
        return human.enabled
    return bool(human.model_fields_set) or fallback.action == "human"


def asks_for_a_person(registry: Registry, text: str) -> bool:
    if len(text) > _LONGEST_REQUEST or not is_staffed(registry):
        return False
    if bare(text) in map(bare, registry.settings.human.phrases):
        return True
    if _ONE_WORD.fullmatch(normalize(text)):
        return True
    clauses = re.split(r"[,.!?;。]", normalize(text))
    return any(_ASKING.search(clause) and not _DECLINING.search(clause) for clause in clauses)
