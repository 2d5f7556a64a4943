"""Tools that call nothing, for `reach simulate` and `reach serve --demo`."""

from collections.abc import Callable
from typing import Any

from reach_cli.tools.call import Answer, Call, Send

Script = Callable[[Call], Any]
"""Gives a call's answer, or raises CallFailed."""


def example_answer(call: Call) -> Any:
    example = call.tool.result.example
    return dict(call.arguments) if example is None else example


class StandInConnector:
    def __init__(self, script: Script = example_answer) -> None:
        self._script = script

    async def prepare(self, call: Call) -> Send:
        async def send() -> Answer:
            return Answer(self._script(call))

        return send

    async def close(self) -> None:
        pass
