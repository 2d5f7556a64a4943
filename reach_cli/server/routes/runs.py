"""Start workflows, and look at, retry or cancel their runs."""

from typing import Annotated, Any

from pydantic import BaseModel, Field
from starlette.responses import Response

from reach_cli.core.errors import Conflict, Forbidden, Invalid
from reach_cli.core.message import Message
from reach_cli.core.workflow_run import RunStatus, StepStatus, WorkflowRun
from reach_cli.gateway.callbacks import check_url
from reach_cli.server.endpoint import Call, endpoint
from reach_cli.server.requests import Body, Id, JsonObject
from reach_cli.server.responses import json_response
from reach_cli.server.turns import dedupe_key
from reach_cli.store.records.runs import Runs, no_such_run
from reach_cli.workflows.dag.controls import Controls
from reach_cli.workflows.dag.starting import RUN_JOB, start_directly, workflow_named

_PAGE = 200


class StepAnswer(BaseModel):
    id: str
    status: StepStatus
    attempt: int
    ref: str | None = Field(description="The id of its turn, action or planned run.")
    read: dict[str, int] = Field(description="The version of each blackboard key that it read.")
    error: str | None
    decided_by: str | None
    started_at: str | None
    finished_at: str | None


class RunAnswer(BaseModel):
    id: str
    workflow: str
    status: RunStatus
    answer: str
    error: str | None
    steps: list[StepAnswer]
    action_ids: list[str]
    parent_id: str | None
    retries: int
    tenant: str | None
    caller: str
    user_id: str | None
    session_id: str
    turn_id: str
    trace_id: str
    created_at: str
    expires_at: str
    finished_at: str | None


class RunList(BaseModel):
    runs: list[RunAnswer]
    next: str | None = Field(description="Pass it as `before` for the next page.")


class StartRequest(Body):
    input: JsonObject = {}  # noqa: RUF012
    session_id: Id | None = None
    user_id: Id | None = None
    tenant: Id | None = None
    caller: Id | None = None
    callback_url: Annotated[str, Field(max_length=2048)] | None = None


class RunFilter(Body):
    workflow: Id | None = None
    status: RunStatus | None = None
    user_id: Id | None = None
    before: Id | None = None
    limit: int = Field(50, ge=1, le=_PAGE)


class Patience(Body):
    wait: float = Field(0, ge=0, le=60, description="Seconds to wait for the run to end or rest.")


class RetryRequest(Body):
    step: Id | None = Field(None, description="Run this step again, in place of those that failed.")


@endpoint("POST", "/v1/workflows/{name}/runs", role="user", answer=RunAnswer)
async def start_run(call: Call, name: str, body: StartRequest) -> Response:
    """Start a run, and answer 202 once it is stored."""
    gateway, principal, services = call.gateway, call.principal, call.gateway.services
    workflow, caller = workflow_named(gateway.registry, name), principal.caller(body.caller)
    if not (principal.is_at_least("admin") or workflow.allows(caller)):
        raise Forbidden(
            f'caller "{caller}" may not start workflow "{name}"',
            help="add the caller to the workflow's `allowed_callers`",
        )
    if body.callback_url:
        check_url(gateway.registry.settings.background.callbacks, body.callback_url)
    message = Message(
        "",
        session_id=body.session_id or "",
        user_id=body.user_id or "",
        tenant=principal.tenant_for(body.tenant),
        caller=caller,
        read_only=principal.read_only,
        callback_url=body.callback_url,
    )
    key, now = dedupe_key(call, message), services.clock.now()
    run, statements = start_directly(
        gateway.registry, workflow, message, body.input, now, trace_id=call.trace_id, dedupe_key=key
    )
    try:
        await services.store.transact(*statements)
    except Conflict:
        run = await _first_run(call, key or "", name, body.input)
    services.jobs.submit(RUN_JOB, run.run_id)
    return json_response(run.view(), 202 if run.status is RunStatus.RUNNING else 200)


async def _first_run(call: Call, key: str, workflow: str, given: Any) -> WorkflowRun:
    """The run that an Idempotency-Key was first used for."""
    runs, turn = Runs(call.gateway.services.store), await call.gateway.turns.by_dedupe_key(key)
    if run := turn and await runs.get(turn.run_id or ""):
        inputs = [entry.value for entry in await runs.blackboard(run.run_id) if not entry.step]
        if run.workflow == workflow and inputs in ([], [given]):
            return run
    raise Invalid(
        "this Idempotency-Key was used for a different request", help="use a new key for each"
    )


@endpoint("GET", "/v1/runs", role="reader", answer=RunList)
async def list_runs(call: Call, query: RunFilter) -> object:
    """Runs, newest first."""
    runs = await Runs(call.gateway.services.store).newest(
        query.limit + 1,
        before=query.before,
        workflow=query.workflow,
        status=query.status and query.status.value,
        user_id=query.user_id,
        tenant=call.principal.tenant,
    )
    page = runs[: query.limit]
    following = page[-1].run_id if len(runs) > len(page) else None
    return {"runs": [run.view() for run in page], "next": following}


@endpoint("GET", "/v1/runs/{run_id}", role="user", answer=RunAnswer)
async def get_run(call: Call, run_id: str, query: Patience) -> object:
    """A run and its steps, as they stand now."""
    run, services = await _own_run(call, run_id), call.gateway.services
    if query.wait:
        run = await Runs(services.store).at_rest(services.bus, run_id, query.wait)
    return run.view()


@endpoint("POST", "/v1/runs/{run_id}/retry", role="admin", answer=RunAnswer)
async def retry_run(call: Call, run_id: str, body: RetryRequest) -> object:
    """Run the failed steps again, and what follows them."""
    await _own_run(call, run_id)
    return _moved_on(call, await _controls(call).retry(run_id, body.step))


@endpoint("POST", "/v1/runs/{run_id}/cancel", role="admin", answer=RunAnswer)
async def cancel_run(call: Call, run_id: str) -> object:
    """Start no further step. Calls that are under way go on to their end."""
    await _own_run(call, run_id)
    return _moved_on(call, await _controls(call).cancel(run_id))


async def _own_run(call: Call, run_id: str) -> WorkflowRun:
    run = await Runs(call.gateway.services.store).get(run_id) if run_id.isprintable() else None
    if run is None or not call.principal.may_read(run.message.caller, run.message.tenant):
        raise no_such_run(run_id)
    return run


def _controls(call: Call) -> Controls:
    if call.principal.read_only:
        raise Forbidden("these credentials are read-only")
    services = call.gateway.services
    return Controls(services.store, call.principal.name, services.clock.now())


def _moved_on(call: Call, run: WorkflowRun) -> dict[str, Any]:
    call.gateway.services.jobs.submit(RUN_JOB, run.run_id)
    return run.view()


ENDPOINTS = (start_run, list_runs, get_run, retry_run, cancel_run)
