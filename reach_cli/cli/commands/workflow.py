from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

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

if TYPE_CHECKING:
    from reach_cli.config.registry import Registry
    from reach_cli.core.store import Store
    from reach_cli.core.workflow_run import WorkflowRun
    from reach_cli.workflows.dag.controls import Controls

IdArgument = Annotated[str, typer.Argument(metavar="ID", help="The run's id; a prefix will do.")]
WaitOption = Annotated[
    bool, typer.Option(help="Stay until the run has ended, or waits for a person or an event.")
]


def run(
    name: Annotated[str, typer.Argument(help="The workflow's name.")],
    values: Annotated[
        list[str] | None, typer.Argument(metavar="KEY=TEXT", help="Added to the input.")
    ] = None,
    given: Annotated[
        str, typer.Option("--input", help="The input: a JSON object, or @FILE that holds one.")
    ] = "{}",
    user: Annotated[str, typer.Option(help="The `user_id` that the run is for.")] = "",
    tenant: Annotated[str, typer.Option(help="That user's tenant.")] = "",
    caller: Annotated[str | None, typer.Option(help="Whom its steps speak as.")] = None,
    wait: WaitOption = True,
    config: ConfigOption = HERE,
    db: DbOption = None,
    output: FormatOption = Format.TEXT,
) -> None:
    """Start a run of a workflow.

    A server on the same store does the work; without one this command does. Exits 1 if the run
    ends otherwise than completed.

    \b
    Example:
      reach workflow run refund_flow order_id=ORD2024000001 --user u_1042
    """
    import time

    from reach_cli.core.decision import DEFAULT_CALLER
    from reach_cli.core.errors import ReachError
    from reach_cli.core.message import Message
    from reach_cli.lint.load import load_registry
    from reach_cli.workflows.dag.starting import start_directly, workflow_named

    for typed in (*(values or ()), user, tenant, caller or ""):
        if typed != typed.encode(errors="replace").decode():
            raise ReachError(
                "an argument is not UTF-8", help="put the input in a file: --input @FILE"
            )
    registry, data = load_registry(config), _input(given, values or [])
    workflow = workflow_named(registry, name)
    text = data["message"] if isinstance(data.get("message"), str) else ""
    message = Message(text, user_id=user, tenant=tenant, caller=caller or DEFAULT_CALLER)

    async def start(store: "Store") -> "WorkflowRun":
        started, statements = start_directly(registry, workflow, message, data, time.time())
        await store.transact(*statements)
        return started

    _judge(_report(config, db, output, start, registry if wait else None, create=True))


def list_runs(
    workflow: Annotated[str | None, typer.Option(help="Only of this workflow.")] = None,
    status: Annotated[str | None, typer.Option(help="Only with this status.")] = None,
    user: UserFilter = None,
    limit: LimitOption = 50,
    config: ConfigOption = HERE,
    db: DbOption = None,
    output: FormatOption = Format.TEXT,
) -> None:
    """List runs, newest first.

    \b
    Example:
      reach workflow list --status failed
    """
    from reach_cli.cli.views.runs import show_runs
    from reach_cli.core.errors import ReachError
    from reach_cli.core.workflow_run import RunStatus
    from reach_cli.store.records.runs import Runs

    if status not in (None, *RunStatus):
        raise ReachError(f'no run can be "{status}"', help=f"use one of: {', '.join(RunStatus)}")
    only = {"workflow": workflow, "status": status, "user_id": user}
    found = with_store(config, db, lambda store: Runs(store).newest(limit + 1, **only))
    empty = "No runs match." if any(only.values()) else "There are no runs yet."
    show_listing("runs", found, limit, output, show_runs, empty=empty, view=lambda it: it.view())


def show(
    run_id: IdArgument,
    config: ConfigOption = HERE,
    db: DbOption = None,
    output: FormatOption = Format.TEXT,
) -> None:
    """Show one run, with its steps and its blackboard.

    \b
    Example:
      reach workflow show r_1a2b3c4d5e6f
    """
    from reach_cli.store.records.runs import Runs

    _report(config, db, output, lambda store: Runs(store).find(run_id))


def retry(
    run_id: IdArgument,
    step: Annotated[
        str | None, typer.Option(help="Run this step again, in place of those that failed.")
    ] = None,
    by: ByOption = None,
    wait: WaitOption = True,
    config: ConfigOption = HERE,
    db: DbOption = None,
    output: FormatOption = Format.TEXT,
) -> None:
    """Run the failed steps again, and what follows them.

    The other steps keep their results. A step that may have taken effect is run again only when
    --step names it.

    \b
    Example:
      reach workflow retry r_1a2b3c4d5e6f
    """
    from reach_cli.lint.load import load_registry

    change = _controlled(run_id, by, lambda controls, found: controls.retry(found, step))
    _judge(_report(config, db, output, change, load_registry(config) if wait else None))


def cancel(
    run_id: IdArgument,
    by: ByOption = None,
    wait: WaitOption = True,
    config: ConfigOption = HERE,
    db: DbOption = None,
    output: FormatOption = Format.TEXT,
) -> None:
    """Start no further step of a run.

    Its requests for approval are withdrawn. Calls that are under way go on to their end.

    \b
    Example:
      reach workflow cancel r_1a2b3c4d5e6f
    """
    from reach_cli.lint.load import load_registry

    change = _controlled(run_id, by, lambda controls, found: controls.cancel(found))
    _report(config, db, output, change, load_registry(config) if wait else None)


def _input(given: str, values: list[str]) -> dict[str, Any]:
    import orjson

    from reach_cli.core.decoding import decode
    from reach_cli.core.errors import ReachError
    from reach_cli.core.nesting import too_deep

    text = decode(Path(given[1:]).read_bytes(), given[1:]).text if given.startswith("@") else given
    cure = """write it like '{"order_id": "A1"}', or give order_id=A1"""
    try:
        data = orjson.loads(text)
    except orjson.JSONDecodeError as error:
        raise ReachError(f"--input is not JSON: {error}", help=cure) from None
    if not isinstance(data, dict) or too_deep(data):
        raise ReachError("--input is not a JSON object, or is nested too deep", help=cure)
    for value in values:
        key, equals, text = value.partition("=")
        if not (key and equals):
            raise ReachError(f'"{value}" is not KEY=TEXT', help=f'perhaps: message="{value}"')
        data[key] = text
    return data


def _controlled(
    run_id: str, by: str | None, change: Callable[["Controls", str], Awaitable["WorkflowRun"]]
) -> Callable[["Store"], Awaitable["WorkflowRun"]]:
    import time

    from reach_cli.store.records.runs import Runs
    from reach_cli.workflows.dag.controls import Controls

    async def apply(store: "Store") -> "WorkflowRun":
        found = await Runs(store).find(run_id)
        return await change(Controls(store, decider(by), time.time()), found.run_id)

    return apply


def _report(
    config: Path,
    db: Path | None,
    output: Format,
    first: Callable[["Store"], Awaitable["WorkflowRun"]],
    to_run_with: "Registry | None" = None,
    *,
    create: bool = False,
) -> "WorkflowRun":
    """Shows the run that `first` gives; with a registry, once it has got as far as it can."""
    from reach_cli.cli.event_loop import run_async
    from reach_cli.cli.output import note, show_json
    from reach_cli.cli.views.runs import show_run
    from reach_cli.config.project import project_root, read_settings
    from reach_cli.offline.runs import is_served, see_through
    from reach_cli.store.records.runs import Runs
    from reach_cli.wiring import open_store

    async def report() -> "WorkflowRun":
        root, settings = project_root(config), read_settings(config)
        async with open_store(root, settings, db, create=create) as store:
            found = await first(store)
            if to_run_with:
                found = await see_through(to_run_with, store, db, found.run_id)
            blackboard = await Runs(store).blackboard(found.run_id)
            if output is Format.JSON:
                show_json(found.view() | {"blackboard": blackboard})
            else:
                show_run(found, blackboard, same_store(config, db))
            if found.finished_at is None and not await is_served(store):
                note("No server is running on this store; the run goes on under `reach serve`.")
        return found

    return run_async(report())


def _judge(found: "WorkflowRun") -> None:
    if found.finished_at and found.status != "completed":
        raise typer.Exit(1)


def register(app: typer.Typer) -> None:
    group = typer.Typer(help="Start workflows, and look after their runs.", no_args_is_help=True)
    group.command("list")(list_runs)
    for command in (run, show, retry, cancel):
        group.command()(command)
    app.add_typer(group, name="workflow")
