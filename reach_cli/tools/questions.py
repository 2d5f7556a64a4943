"""What is asked of a tool around a write: whether it may be done, and whether it was."""

from reach_cli.config.tool import StatusLookup, Tool
from reach_cli.core.action import Action
from reach_cli.core.errors import CallFailed
from reach_cli.core.expression import holds
from reach_cli.resilience.response import BadStatus
from reach_cli.tools.call import Call
from reach_cli.tools.toolbox import Toolbox

_NOT_ABOUT_THE_WRITE = (401, 405, 407)


class PrecheckRefused(CallFailed):
    def __init__(self, call: Call, reason: str) -> None:
        super().__init__(f"{call.peer} refused: {reason}", maybe_sent=False)


async def pass_precheck(toolbox: Toolbox, tool: Tool, action: Action) -> None:
    """Raises PrecheckRefused for a no, and another ReachError when there is no clear answer."""
    if (precheck := tool.precheck) is None:
        return
    call = Call.about(action, tool, precheck)
    try:
        answer = await toolbox.ask(call)
    except BadStatus as error:
        status = error.response.status
        if error.passing or status < 400 or status in _NOT_ABOUT_THE_WRITE:
            raise
        raise PrecheckRefused(call, f"HTTP {status}") from None
    if precheck.expect and not (answer.made_up or holds(precheck.expect, answer.value)):
        raise PrecheckRefused(call, f"`{precheck.expect}` does not hold")


async def took_effect(
    toolbox: Toolbox, tool: Tool, lookup: StatusLookup, action: Action, witness: Action | None
) -> bool:
    """Raises a ReachError unless the tool clearly says yes or no.

    A mistyped URL or a proxy answers 404 too. So that means no only if it is said both before and
    after the lookup has found the `witness`, an earlier write that is known to have succeeded.
    """
    found = await _looked_up(toolbox, tool, lookup, action)
    if found is None and not toolbox.pretends:
        if not (witness and await _looked_up(toolbox, tool, lookup, witness)):
            raise CallFailed(
                f'the status lookup of tool "{tool.name}" answered HTTP 404 and has found no'
                " earlier write, so its URL may be wrong"
            )
        found = await _looked_up(toolbox, tool, lookup, action)
    return bool(found)


async def _looked_up(
    toolbox: Toolbox, tool: Tool, lookup: StatusLookup, action: Action
) -> bool | None:
    """None for a 404."""
    call = Call.about(action, tool, lookup)
    try:
        answer = await toolbox.ask(call)
    except BadStatus as error:
        if error.response.status == 404:
            return None
        raise
    if answer.made_up:
        return True
    # A page of HTML, from a proxy or a login, would satisfy many a condition.
    if isinstance(answer.value, dict | list):
        if holds(lookup.done, answer.value):
            return True
        if lookup.absent and holds(lookup.absent, answer.value):
            return False
    raise CallFailed(f"{call.peer} says neither `done` nor `absent`")
