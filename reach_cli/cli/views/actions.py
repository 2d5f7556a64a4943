"""Actions in the terminal."""

from collections.abc import Sequence

import orjson

from reach_cli.cli.output import show, show_table
from reach_cli.core.action import Action, ActionStatus, iso_time

_NEXT_STEP = {
    ActionStatus.AWAITING_APPROVAL: "Decide with: reach actions approve|reject {}",
    ActionStatus.UNKNOWN: "Look in the tool's own records for the key {0}, then:\n"
    "  reach actions settle {0} --done|--not-done",
}


def show_actions(actions: Sequence[Action]) -> None:
    show_table(
        ("id", "status", "tool", "user", "asked", "arguments"),
        [
            (
                action.id,
                f"{action.status} (repeat)" if action.repeat_of else action.status,
                action.tool,
                action.user_id,
                iso_time(action.created_at),
                orjson.dumps(action.arguments).decode(),
            )
            for action in actions
        ],
    )


def show_action(action: Action) -> None:
    """Whole, and as JSON, so that no value can pass for a line of its own."""
    view = action.view()
    history = view.pop("history")
    for name, value in view.items():
        if value is not None:
            plain = isinstance(value, str) and value.isprintable()
            show(f"{name:<11} {value if plain else orjson.dumps(value).decode()}")
    show()
    for entry in history:
        show(f"{entry['at']}  {entry['step']}" + (f" by {entry['by']}" if "by" in entry else ""))
    if action.status in _NEXT_STEP:
        show("\n" + _NEXT_STEP[action.status].format(action.id))
