"""See actions, and decide on them."""

from typing import Annotated, Literal

from pydantic import AliasChoices, BaseModel, Field, StrictBool

from reach_cli.core.action import Action, ActionStatus
from reach_cli.core.errors import Forbidden, NotFound
from reach_cli.core.results import ActionPage, ActionState
from reach_cli.resilience.standard_webhooks import verify
from reach_cli.server.endpoint import Call, endpoint
from reach_cli.server.requests import Body, Id, JsonObject, parse_json, validated
from reach_cli.store.records.actions import no_such_action
from reach_cli.workflows.actions.decisions import Decider

Note = Annotated[str, Field(max_length=2000)]


class ActionFilter(Body):
    status: ActionStatus | None = None
    tool: Id | None = None
    user_id: Id | None = None
    before: Id | None = None
    limit: int = Field(50, ge=1, le=500)


class Rejection(Body):
    note: Note | None = Field(None, validation_alias=AliasChoices("note", "reason"))


class Approval(Rejection):
    arguments: JsonObject | None = Field(None, description="Those shown; refused if they differ.")


class Settlement(Rejection):
    done: StrictBool = Field(description="Whether the tool's own records show the write.")


class Verdict(BaseModel):
    id: Id
    by: Id = Field(min_length=1)
    note: Note | None = None
    arguments: JsonObject | None = None


class VerdictEvent(BaseModel):
    type: Literal["action.approved", "action.rejected"]
    data: Verdict


async def _visible(call: Call, action_id: str) -> Action:
    action = await call.gateway.services.actions.records.get(action_id)
    if not call.principal.may_read(action.caller, action.tenant):
        raise no_such_action(action_id)
    return action


async def _decider(call: Call, action_id: str, note: str | None) -> Decider:
    await _visible(call, action_id)
    if call.principal.read_only:
        raise Forbidden("this key is read-only, so it cannot decide on an action")
    return call.gateway.services.actions.decider(call.principal.name, note)


def _decided(call: Call, action: Action) -> object:
    return call.gateway.services.actions.announce(action).view()


@endpoint("GET", "/v1/actions", role="reader", answer=ActionPage)
async def list_actions(call: Call, query: ActionFilter) -> object:
    """Actions, newest first."""
    found = await call.gateway.services.actions.records.newest(
        query.limit + 1,
        before=query.before,
        status=query.status and query.status.value,
        tool=query.tool,
        user_id=query.user_id,
        tenant=call.principal.tenant,
    )
    page = found[: query.limit]
    return {
        "actions": [action.view() for action in page],
        "next": page[-1].id if found[query.limit :] else None,
    }


@endpoint("GET", "/v1/actions/{action_id}", role="user", answer=ActionState)
async def get_action(call: Call, action_id: str) -> object:
    """One action, as it stands now."""
    return (await _visible(call, action_id)).view()


@endpoint("POST", "/v1/actions/{action_id}/approve", role="approver", answer=ActionState)
async def approve(call: Call, action_id: str, body: Approval) -> object:
    """Let an action be sent, with exactly the arguments that it has."""
    decider = await _decider(call, action_id, body.note)
    return _decided(call, await decider.approve(action_id, body.arguments))


@endpoint("POST", "/v1/actions/{action_id}/reject", role="approver", answer=ActionState)
async def reject(call: Call, action_id: str, body: Rejection) -> object:
    """Refuse an action that waits for approval."""
    decider = await _decider(call, action_id, body.note)
    return _decided(call, await decider.reject(action_id))


@endpoint("POST", "/v1/actions/{action_id}/settle", role="approver", answer=ActionState)
async def settle(call: Call, action_id: str, body: Settlement) -> object:
    """Say what became of an `unknown` action. Nothing is sent."""
    decider = await _decider(call, action_id, body.note)
    return _decided(call, await decider.settle(action_id, done=body.done))


@endpoint("POST", "/webhook/actions/approval", role=None)
async def hear_verdict(call: Call) -> object:
    """An outside approval system's answer, signed as a Standard Webhook."""
    services = call.gateway.services
    webhook = call.gateway.registry.settings.actions.approval_webhook
    if webhook is None:
        raise NotFound("no approval system is set up", help="set `actions.approval_webhook`")
    body = await call.raw_body()
    verify(webhook.secret, call.headers, body, services.clock.now())
    event = validated(VerdictEvent, parse_json(body))
    verdict = event.data
    decider = services.actions.decider(f"webhook:{verdict.by}", verdict.note)
    if event.type == "action.approved":
        action = await decider.approve(verdict.id, verdict.arguments)
    else:
        action = await decider.reject(verdict.id)
    return {"id": action.id, "status": services.actions.announce(action).status}


ENDPOINTS = (list_actions, get_action, approve, reject, settle, hear_verdict)
