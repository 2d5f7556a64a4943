"""Runs a turn for a request: whole, or as a stream. A client that leaves does not stop it."""

import asyncio
from collections.abc import AsyncIterator, Coroutine
from dataclasses import replace
from typing import Any

from starlette.responses import Response

from reach_cli.core.errors import Conflict, Invalid, ReachError, StoreUnavailable
from reach_cli.core.message import Message, scope_key
from reach_cli.core.tasks import in_step
from reach_cli.core.turn import Failure, Status, Turn
from reach_cli.gateway import background
from reach_cli.gateway.gateway import Duplicate
from reach_cli.gateway.run import Run
from reach_cli.server.endpoint import Call
from reach_cli.server.hops import open_run
from reach_cli.server.responses import json_response, problem_response

_HEARTBEAT_SECONDS = 15
_STORING_SECONDS = 10

StreamItem = tuple[str, Any]
"""`delta` or `notice` with a text, `ping` with nothing, and last `end` with the Turn."""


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


def _answer(call: Call, run: Run, asked: Message) -> Coroutine[Any, Any, Turn]:
    key = dedupe_key(call, run.turn.message)
    return _answer_once(call, run, asked, key) if key else call.gateway.answer(run)


async def _answer_once(call: Call, run: Run, asked: Message, key: str) -> Turn:
    try:
        return await call.gateway.answer(run, key)
    except Duplicate as duplicate:
        return first_result(duplicate, asked)


async def whole_turn(call: Call, message: Message, *, may_detach: bool = True) -> Turn:
    await in_step()
    run, tasks = open_run(call, message), call.gateway.services.tasks
    task = tasks.start(_answer(call, run, message))
    if not may_detach:
        return await asyncio.shield(task)
    await tasks.wait_at_most(run.registry.settings.background.time_budget, task)
    if run.ended and not task.done():
        await tasks.wait_at_most(_STORING_SECONDS, task)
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
        if not items.empty():
            return items.get_nowait()
        try:
            return await asyncio.wait_for(items.get(), _HEARTBEAT_SECONDS)
        except TimeoutError:
            return "ping", None

    async def stream(item: StreamItem) -> AsyncIterator[StreamItem]:
        while item[0] != "end":
            yield item
            item = await next_item()
        try:
            turn = task.result()
        except ReachError as error:
            yield "end", replace(run.turn, status=Status.FAILED, failure=Failure.of(error))
            return
        if rest := _not_yet_sent(turn.answer, run.streamed):
            yield "delta", rest
        yield "end", turn

    first = await next_item()
    return task.result() if first[0] == "end" and task.result().has_failed else stream(first)


def _not_yet_sent(answer: str, streamed: str) -> str:
    """An agent's whole text is often its pieces, trimmed."""
    for whole, sent in ((answer, streamed), (answer.lstrip(), streamed.strip())):
        if whole.startswith(sent):
            return whole[len(sent) :]
    return answer and f"\n\n{answer}"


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
