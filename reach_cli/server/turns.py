"""Runs a turn for a request: whole, or as a stream. A client that leaves does not stop it."""

import asyncio
from collections.abc import AsyncIterator
from dataclasses import replace
from typing import Any

from starlette.responses import Response

from reach_cli.core.errors import Conflict, Invalid, StoreUnavailable
from reach_cli.core.message import Message, scope_key
from reach_cli.core.tasks import wait_at_most
from reach_cli.core.trace_context import context_for
from reach_cli.core.turn import Status, Turn
from reach_cli.gateway import background
from reach_cli.gateway.gateway import Duplicate
from reach_cli.gateway.run import Run
from reach_cli.server.endpoint import Call
from reach_cli.server.responses import json_response, problem_response

_HEARTBEAT_SECONDS = 15
_STORING_SECONDS = 10

StreamItem = tuple[str, Any]
"""`delta` or `notice` with a text, `ping` with nothing, and last `end` with the Turn."""


def open_run(call: Call, message: Message) -> Run:
    parent = call.principal.hop_of
    if parent:
        # An agent that calls back speaks for the user whose turn it is in, and for no other.
        turn, theirs = parent[0], parent[0].message
        call.trace_id = turn.trace_id
        message = replace(
            message,
            session_id=theirs.session_id,
            user_id=theirs.user_id,
            tenant=theirs.tenant,
            channel=theirs.channel,
            read_only=theirs.read_only,
        )
    run = call.gateway.open(message, trace_id=call.trace_id, parent=parent)
    run.turn.trace_context = context_for(call.headers, parent[0].trace_context if parent else None)
    return run


def dedupe_key(call: Call, message: Message) -> str | None:
    key = call.headers.get("idempotency-key", "").strip('"')
    return scope_key("api", message.tenant, message.caller, message.user_id, key) if key else None


def first_result(duplicate: Duplicate, asked: Message) -> Turn:
    """The turn that an Idempotency-Key was first used for."""
    first, again = duplicate.first, duplicate.again
    sent = first.as_sent or first.message
    if replace(again, session_id=asked.session_id or sent.session_id) != sent:
        raise Invalid(
            "this Idempotency-Key was used for a different request", help="use a new key for each"
        )
    if first.finished_at is None and not first.background:
        raise Conflict("the request with this Idempotency-Key is still running", retry_after=1)
    return first


async def _answer(call: Call, run: Run, asked: Message) -> Turn:
    try:
        return await call.gateway.answer(run, dedupe_key(call, run.turn.message))
    except Duplicate as duplicate:
        return first_result(duplicate, asked)


async def whole_turn(call: Call, message: Message, *, may_detach: bool = True) -> Turn:
    run = open_run(call, message)
    task = call.gateway.services.tasks.start(_answer(call, run, message))
    if not may_detach:
        return await asyncio.shield(task)
    await wait_at_most(run.registry.settings.background.time_budget, task)
    if run.ended and not task.done():
        await wait_at_most(_STORING_SECONDS, task)
        if not task.done():
            raise StoreUnavailable("the turn has ended, but its outcome is not stored yet")
    elif not task.done():
        await call.gateway.detach(run)
    if task.done():
        return task.result()
    return replace(run.turn, status=Status.PENDING, answer="", attachments=(), failure=None)


async def background_turn(call: Call, message: Message) -> Turn:
    run = open_run(call, message)
    try:
        return await background.submit(call.gateway, run, dedupe_key(call, run.turn.message))
    except Duplicate as duplicate:
        return first_result(duplicate, message)


async def streamed_turn(call: Call, message: Message) -> Turn | AsyncIterator[StreamItem]:
    """The Turn itself if it fails before any text, so that the failure gets its HTTP status."""
    items: asyncio.Queue[StreamItem] = asyncio.Queue()
    run = open_run(call, message)
    run.on_text = lambda text: items.put_nowait(("delta", text))
    run.on_notice = lambda text: items.put_nowait(("notice", text))
    task = call.gateway.services.tasks.start(_answer(call, run, message))
    task.add_done_callback(lambda _: items.put_nowait(("end", None)))

    async def next_item() -> StreamItem:
        try:
            return await asyncio.wait_for(items.get(), _HEARTBEAT_SECONDS)
        except TimeoutError:
            return "ping", None

    async def stream(item: StreamItem) -> AsyncIterator[StreamItem]:
        while item[0] != "end":
            yield item
            item = await next_item()
        turn = task.result()
        if rest := turn.answer.removeprefix(run.streamed):
            yield "delta", rest
        yield "end", turn

    first = await next_item()
    return task.result() if first[0] == "end" and task.result().has_failed else stream(first)


def failure_fields(turn: Turn) -> dict[str, Any]:
    return {
        "turn_id": turn.turn_id,
        "session_id": turn.message.session_id,
        "matched_agent": turn.agent,
    }


def turn_response(turn: Turn) -> Response:
    if turn.failure and turn.has_failed:
        return problem_response(turn.failure, turn.trace_id, **failure_fields(turn))
    return json_response(turn.result(), 202 if turn.status is Status.PENDING else 200)
