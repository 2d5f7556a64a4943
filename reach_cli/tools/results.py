"""From a tool's answer to what an agent is given. The same answer always gives the same result."""

from contextlib import suppress
from http import HTTPStatus
from typing import Any

from reach_cli.config.tool import Tool
from reach_cli.core.errors import CallFailed, Invalid
from reach_cli.core.expression import evaluate, holds
from reach_cli.core.template import roots_of
from reach_cli.tools.call import Answer, Call, NotDoneYet
from reach_cli.tools.times import with_iso_times


def require_done(call: Call, answer: Answer) -> None:
    """Raise CallFailed if the answer, though it arrived well, does not say that the call worked."""
    http, tool = call.operation.http, call.tool
    if answer.status == HTTPStatus.ACCEPTED and not (http and http.accepted_is_done):
        raise NotDoneYet(call, answer)
    if answer.status == HTTPStatus.MULTI_STATUS and call.is_write:
        # Even where `result.success` does not hold, some of it may have been done.
        with suppress(CallFailed):
            if tool.result.success:
                return _require_success(tool, answer.value)
        raise CallFailed(f"{call.peer} answered 207, so some of it may have failed")
    if call.operation is tool:
        _require_success(tool, answer.value)
    return None


def _require_success(tool: Tool, value: Any) -> None:
    condition = tool.result.success
    if condition is None:
        return
    place = tool.place("result", "success")
    try:
        if not isinstance(value, dict | list):
            raise Invalid("the answer is not a JSON object")
        worked = holds(condition, value)
        read = set() if worked or isinstance(value, list) else roots_of(condition)
        # Or a misspelt name would make a failure of every write that was done.
        if read and read.isdisjoint(value):
            raise Invalid(f'the answer has no "{min(read)}"')
    except Invalid as error:
        message = f'it is not clear whether tool "{tool.name}" worked: {error.message}'
        raise CallFailed(message, place=place) from None
    if not worked:
        message = f'tool "{tool.name}" reported a failure: `{condition}` does not hold'
        raise CallFailed(message, maybe_sent=False, place=place)


def trimmed(tool: Tool, value: Any) -> Any:
    """The declared fields of the answer, or of each item when it is a list."""
    try:
        return with_iso_times(tool, _fields(tool, value))
    except RecursionError:
        raise CallFailed(f'the answer of tool "{tool.name}" is nested too deeply') from None


def _fields(tool: Tool, value: Any) -> Any:
    fields = tool.result.fields
    if not fields or value is None:
        return value
    if isinstance(value, list):
        return [_fields(tool, item) for item in value]
    if not isinstance(value, dict):
        raise CallFailed(
            f'tool "{tool.name}" answered with something that is not a JSON object',
            help="`result.fields` needs one",
            place=tool.place("result"),
        )
    return {name: evaluate(path, value) for name, path in fields.items()}
