"""Tools that call nothing, for `reach simulate` and `reach serve --demo`."""

from collections.abc import Callable

from reach_cli.tools.call import Answer, Call, Send

Script = Callable[[Call], Answer]
"""Gives a call's answer, or raises CallFailed."""


def example_answer(call: Call) -> Answer:
    """The tool's `result.example`, or else its own arguments."""
    example = call.tool.result.example
    if example is None and not call.tool.paging:
        example = dict(call.arguments)
    return Answer(example, made_up=True)


class StandInConnector:
    def __init__(self, script: Script = example_answer) -> None:
        self._script = script

    async def prepare(self, call: Call) -> Send:
        async def send() -> Answer:
            return self._script(call)

        return send

    async def close(self) -> None:
        pass
