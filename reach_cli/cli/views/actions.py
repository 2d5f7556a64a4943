"""Actions in the terminal."""

from collections.abc import Sequence

import orjson

from reach_cli.cli.output import one_line, show
from reach_cli.core.action import Action, ActionStatus, iso_time

_NEXT_STEP = {
    ActionStatus.AWAITING_APPROVAL: "Decide with: reach actions approve|reject {}",
    ActionStatus.UNKNOWN: "Look in the tool's own records for the key {0}, then:\n"
    "  reach actions settle {0} --done|--not-done",
}


def show_actions(actions: Sequence[Action]) -> None:
    """Not a table, which would break an id across lines on a narrow terminal."""
    for action in actions:
        repeat = "  (a repeat)" if action.repeat_of else ""
        show(f"{action.id}  {action.status}  {iso_time(action.created_at)}{repeat}")
        user = f" for {action.user_id}" if action.user_id else ""
        show(
            "  " + one_line(f"{action.tool}{user}: {orjson.dumps(action.arguments).decode()}", 156)
        )


def show_action(action: Action, options: str) -> None:
    """Whole, and as JSON, so that no value can pass for a line of its own."""
    view = action.view()
    history = view.pop("history")
    for name, value in view.items():
        if value is not None and value is not False:
            plain = isinstance(value, str) and value.isprintable()
            show(f"{name:<11} {value if plain else orjson.dumps(value).decode()}")
    show()
    for entry in history:
        show(f"{entry['at']}  {entry['step']}" + (f" by {entry['by']}" if "by" in entry else ""))
    if action.status in _NEXT_STEP:
        show("\n" + _NEXT_STEP[action.status].format(action.id) + options)
