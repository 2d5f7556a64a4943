"""Reads "2", "第二个" or "the second one" as a choice among suggestions."""

import re
from collections.abc import Sequence

from reach_cli.core.decision import Candidate
from reach_cli.core.text import bare

_WORDS = (
    "first second third fourth fifth sixth seventh eighth ninth",
    "one two three four five six seven eight nine",
    "一 二 三 四 五 六 七 八 九",
    "1 2 3 4 5 6 7 8 9",
)
_INDEXES = {word: index for words in _WORDS for index, word in enumerate(words.split())}
_INDEXES |= {"last": -1, "最后一": -1, "最后": -1}
_PICK = re.compile(
    "(?:ok|okay|yes|please|好的?|嗯)?"
    "(?:i(?:ll|d)?(?:want|take|pick|choose|meant?|like)|pick|choose|我?(?:选择?|要)|就是?|是)?"
    "(?:the)?(?:number|option|choice|no(?=[1-9])|选项)?(?:第|(?!一个))"
    f"({'|'.join(_INDEXES)})"
    "(?:st|nd|rd|th)?(?:one|option|choice|[个项条号种])?(?:please|thanks|吧|谢谢)?"
)
_LONGEST_PICK = 80


def picked(text: str, suggestions: Sequence[Candidate]) -> Candidate | None:
    if len(text) > _LONGEST_PICK:
        return None
    words = bare(text)
    if found := _PICK.fullmatch(words):
        index = _INDEXES[found[1]]
        return suggestions[index] if index < len(suggestions) else None
    return next((each for each in suggestions if bare(each.agent) == words), None)
