"""JSON that is nested too deep to be stored or sent on."""

from typing import Any

from reach_cli.core.bounds import JSON_DEPTH


def too_deep(value: Any) -> bool:
    level = [value]
    for _ in range(JSON_DEPTH):
        level = [
            item
            for each in level
            if isinstance(each, dict | list)
            for item in (each.values() if isinstance(each, dict) else each)
        ]
        if not level:
            return False
    return True
