"""A WebSocket that hears the later answers of one session."""

import asyncio
from contextlib import suppress
from dataclasses import asdict

import jwt
import orjson
from pydantic import BaseModel, Field
from starlette.websockets import WebSocket, WebSocketDisconnect

from reach_cli.core.errors import Forbidden, Invalid, NotFound, StoreUnavailable, Unauthorized
from reach_cli.core.message import API_CHANNEL, Message
from reach_cli.gateway.callbacks import announcement
from reach_cli.gateway.following import Subscription, later_answers
from reach_cli.server.access import Principal
from reach_cli.server.endpoint import Call, endpoint
from reach_cli.server.requests import Body, Id
from reach_cli.store.backlog import Backlog
from reach_cli.store.records.signing_keys import signing_key

_TICKET_SECONDS = 60
_TRY_AGAIN_LATER = 1013


class Following(Body):
    turn_id: Id | None = Field(
        None, description="Hear this turn, and the later ones of its session."
    )
    session_id: Id | None = Field(None, description="Or a session, named as in its messages.")
    user_id: Id | None = None
    tenant: Id | None = None
    caller: Id | None = None
    source: Id | None = None


class SocketQuery(Following):
    ticket: str | None = Field(None, description="In place of the others and of an API key.")


class Ticket(BaseModel):
    url: str = Field(description="The path to open, within `expires_in` seconds.")
    expires_in: int


@endpoint("POST", "/v1/ws/tickets", role="user", answer=Ticket)
async def issue_ticket(call: Call, body: Following) -> object:
    """Lets a browser, which can send no key, open the WebSocket for one session."""
    claims = asdict(await _subscription(call, call.principal, body))
    claims["exp"] = call.gateway.services.clock.now() + _TICKET_SECONDS
    ticket = jwt.encode(claims, await _ticket_key(call), "HS256")
    return {"url": f"/v1/ws?ticket={ticket}", "expires_in": _TICKET_SECONDS}


@endpoint("WEBSOCKET", "/v1/ws", role=None)
async def follow(call: Call, query: SocketQuery, socket: WebSocket) -> None:
    """Sends each outcome that a turn of the session gets after it was answered `pending`."""
    if query.ticket:
        subscription = await _redeemed(call, query.ticket)
    else:
        principal = await call.site.keyring.identify(call.headers, call.gateway)
        if not principal.is_at_least("user"):
            raise Forbidden("an agent's token opens no WebSocket")
        subscription = await _subscription(call, principal, query)
    await socket.accept()
    async with asyncio.TaskGroup() as group:
        sending = group.create_task(_send_answers(call, subscription, socket))
        while (await socket.receive())["type"] != "websocket.disconnect":
            pass
        sending.cancel()


async def _send_answers(call: Call, subscription: Subscription, socket: WebSocket) -> None:
    with suppress(WebSocketDisconnect):
        try:
            async for turn in later_answers(call.gateway.services, subscription):
                await socket.send_text(orjson.dumps(announcement(turn)).decode())
        except StoreUnavailable:
            await socket.close(_TRY_AGAIN_LATER)


async def _subscription(call: Call, principal: Principal, asked: Following) -> Subscription:
    if asked.turn_id:
        turn = await call.gateway.turns.get(asked.turn_id)
        if turn is None or not principal.may_read(turn.message.caller, turn.message.tenant):
            raise NotFound("there is no such turn", help="it may have expired, or be another's")
        return Subscription(turn.message.session_id, turn.session_key, turn.created_at)
    if not asked.session_id:
        raise Invalid("there is nothing to follow", help="give `turn_id` or `session_id`")
    session_key = Message(
        "",
        session_id=asked.session_id,
        user_id=asked.user_id or "",
        tenant=principal.tenant_for(asked.tenant),
        caller=principal.caller(asked.caller),
        channel=asked.source or API_CHANNEL,
    ).session_key
    services = call.gateway.services
    now = services.clock.now()
    oldest = await Backlog(services.store).pending_since(asked.session_id, session_key)
    return Subscription(asked.session_id, session_key, oldest or now)


async def _redeemed(call: Call, ticket: str) -> Subscription:
    key = await _ticket_key(call)
    with suppress(jwt.InvalidTokenError):
        claims = jwt.decode(ticket, key, ["HS256"], {"verify_exp": False})
        if claims.pop("exp") > call.gateway.services.clock.now():
            return Subscription(**claims)
    raise Unauthorized("the ticket is not valid any more", help="get another: POST /v1/ws/tickets")


async def _ticket_key(call: Call) -> jwt.Key:
    secret = await signing_key(call.gateway.services.store, "socket tickets")
    return jwt.Key.from_secret(secret, "HS256")


ENDPOINTS = (issue_ticket, follow)
