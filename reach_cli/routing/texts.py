"""The part of a message that routing reads."""

import re

from reach_cli.core.text import normalize

RULE_CHARACTERS = 16_000
MODEL_CHARACTERS = 600

# Invisible marks that come with pasted text, and halves of characters that JSON lets through.
_UNREADABLE = re.compile("[\x00\xad\u200b-\u200f\u2060\ufe0f\ufeff\ud800-\udfff]")


def for_rules(text: str) -> str:
    return normalize(_UNREADABLE.sub("", ends(text, RULE_CHARACTERS)))


def for_model(text: str) -> str:
    """Without the closing mark, which some people type and others do not."""
    return for_rules(ends(text, MODEL_CHARACTERS)).rstrip(" .!?。~")


def ends(text: str, limit: int) -> str:
    if len(text) > limit:
        text = text.strip()
    return text if len(text) <= limit else f"{text[: limit // 2]} … {text[-limit // 2 :]}"
