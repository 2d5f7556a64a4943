from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, TypeVar

import typer

from reach_cli.cli.options import HERE, ConfigOption, DbOption, Format, FormatOption
from reach_cli.cli.stored import (
    ByOption,
    LimitOption,
    UserFilter,
    decider,
    same_store,
    show_listing,
    with_store,
)
from reach_cli.core.action import Action, ActionStatus
from reach_cli.core.errors import ReachError

if TYPE_CHECKING:
    from reach_cli.store.records.actions import ActionRecords
    from reach_cli.workflows.actions.decisions import Decider

T = TypeVar("T")

IdArgument = Annotated[str, typer.Argument(metavar="ID", help="The action's id; a prefix will do.")]
NoteOption = Annotated[
    str | None, typer.Option("--note", "--reason", help="Kept with the action, for the record.")
]


def list_actions(
    status: Annotated[ActionStatus | None, typer.Option(help="Only with this status.")] = None,
    tool: Annotated[str | None, typer.Option(help="Only of this tool.")] = None,
    user: UserFilter = None,
    limit: LimitOption = 50,
    config: ConfigOption = HERE,
    db: DbOption = None,
    output: FormatOption = Format.TEXT,
) -> None:
    """List actions, newest first.

    \b
    Example:
      reach actions list --status awaiting_approval
    """
    from reach_cli.cli.views.actions import show_actions

    only = {"status": status and status.value, "tool": tool, "user_id": user}
    found = _with_records(config, db, lambda records: records.newest(limit + 1, **only))
    empty = "No actions match." if any(only.values()) else "There are no actions yet."
    show_listing(
        "actions", found, limit, output, show_actions, empty=empty, view=lambda it: it.view()
    )


def show(
    action_id: IdArgument,
    config: ConfigOption = HERE,
    db: DbOption = None,
    output: FormatOption = Format.TEXT,
) -> None:
    """Show one action, with its arguments and history.

    \b
    Example:
      reach actions show a_1a2b3c4d5e6f
    """
    found = _with_records(config, db, lambda records: records.find(action_id))
    _report(found, output, same_store(config, db))


def approve(
    action_id: IdArgument,
    by: ByOption = None,
    note: NoteOption = None,
    config: ConfigOption = HERE,
    db: DbOption = None,
    output: FormatOption = Format.TEXT,
) -> None:
    """Let an action be sent.

    The server sends it within a second, or when it next starts.

    \b
    Example:
      reach actions approve a_1a2b3c4d5e6f --note "receipt checked"
    """
    _report(_decide(config, db, action_id, by, note, lambda it, id: it.approve(id)), output)


def reject(
    action_id: IdArgument,
    by: ByOption = None,
    note: NoteOption = None,
    config: ConfigOption = HERE,
    db: DbOption = None,
    output: FormatOption = Format.TEXT,
) -> None:
    """Refuse an action that waits for approval.

    \b
    Example:
      reach actions reject a_1a2b3c4d5e6f --note "past the return window"
    """
    _report(_decide(config, db, action_id, by, note, lambda it, id: it.reject(id)), output)


def settle(
    action_id: IdArgument,
    done: Annotated[
        bool | None,
        typer.Option("--done/--not-done", help="What the tool's own records show."),
    ] = None,
    by: ByOption = None,
    note: NoteOption = None,
    config: ConfigOption = HERE,
    db: DbOption = None,
    output: FormatOption = Format.TEXT,
) -> None:
    """Say what became of an `unknown` action.

    Nothing is sent. The user is told, and after --not-done may ask again.

    \b
    Example:
      reach actions settle a_1a2b3c4d5e6f --done
    """
    if done is None:
        raise ReachError("say what became of it", help="add --done or --not-done")
    settled = _decide(config, db, action_id, by, note, lambda it, id: it.settle(id, done=done))
    _report(settled, output)


def delete(
    action_id: Annotated[str | None, typer.Argument(metavar="ID", help="One action's id.")] = None,
    older_than: Annotated[
        str | None, typer.Option(help="Or all that are older than this, such as 90d.")
    ] = None,
    config: ConfigOption = HERE,
    db: DbOption = None,
    output: FormatOption = Format.TEXT,
) -> None:
    """Delete actions that have ended.

    Open ones stay, as does a success for 24 hours, since it guards against a repeat.

    \b
    Example:
      reach actions delete --older-than 365d
    """
    import time

    from reach_cli.cli.output import show, show_json
    from reach_cli.core.rate import parse_duration

    if (action_id is None) == (older_than is None):
        raise ReachError("say what to delete", help="give either an ID or --older-than")
    if older_than and not older_than.strip()[-1:].isalpha():
        raise ReachError(f"--older-than {older_than} has no unit", help="write it as 90d or 12h")
    try:
        now, age = time.time(), 0 if older_than is None else parse_duration(older_than)
    except ValueError as error:
        raise ReachError(f"--older-than: {error}") from None

    async def delete_them(records: "ActionRecords") -> int:
        if action_id is None:
            return await records.delete_ended(now - age, now)
        action = await records.find(action_id)
        if not await records.delete_ended(now, now, action.id):
            raise ReachError(
                f"action {action.id} is {action.status} and is still needed",
                help="an action can go once it has ended and its user has been told, "
                "and a success 24 hours later",
            )
        return 1

    deleted = _with_records(config, db, delete_them)
    if output is Format.JSON:
        show_json({"deleted": deleted})
    else:
        show(f"Deleted {deleted} action{'s' * (deleted != 1)}.")


def _with_records(
    config: Path, db: Path | None, work: Callable[["ActionRecords"], Awaitable[T]]
) -> T:
    from reach_cli.store.records.actions import ActionRecords

    return with_store(config, db, lambda store: work(ActionRecords(store)))


def _decide(
    config: Path,
    db: Path | None,
    prefix: str,
    by: str | None,
    note: str | None,
    decision: Callable[["Decider", str], Awaitable[Action]],
) -> Action:
    import time

    from reach_cli.config.project import read_settings
    from reach_cli.workflows.actions.decisions import Decider

    name, settings = decider(by), read_settings(config).actions

    async def decide(records: "ActionRecords") -> Action:
        action = await records.find(prefix)
        return await decision(Decider(records, settings, name, time.time(), note), action.id)

    return _with_records(config, db, decide)


def _report(action: Action, output: Format, options: str = "") -> None:
    from reach_cli.cli.output import show_json
    from reach_cli.cli.views.actions import show_action

    if output is Format.JSON:
        show_json(action.view())
    else:
        show_action(action, options)


def register(app: typer.Typer) -> None:
    group = typer.Typer(help="See writes, approve them, and settle those in doubt.")
    group.command("list")(list_actions)
    for command in (show, approve, reject, settle, delete):
        group.command()(command)
    app.add_typer(group, name="actions", no_args_is_help=True)
