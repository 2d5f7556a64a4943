"""References to the environment that are not written as `${NAME}`."""

import re

from reach_cli.core.secrets import VARIABLE, Deferred

_ATTEMPT = re.compile(r"[$＄][{｛(]|\A(?:\$[A-Z][A-Z_]+|%[A-Z][A-Z_]+%|\{\{.*\}\})\Z")


def has_bad_variable(text: Deferred) -> bool:
    return _ATTEMPT.search(VARIABLE.sub("_", text.template)) is not None
