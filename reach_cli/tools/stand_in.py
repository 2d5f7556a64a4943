"""Tools that call nothing, for `reach serve --demo` and `reach simulate`."""

from collections.abc import Iterable

from reach_cli.config.tool import Tool
from reach_cli.tools.call import Answer, Call, Send


def example_answer(call: Call) -> Answer:
    """The tool's `result.example`, or else its own arguments."""
    example = call.tool.result.example
    if example is None and not call.tool.paging:
        example = dict(call.arguments)
    return Answer(example, made_up=True)


class StandInConnector:
    pretends = True

    async def prepare(self, call: Call) -> Send:
        async def send() -> Answer:
            return example_answer(call)

        return send

    def keep_only(self, tools: Iterable[Tool]) -> None:
        pass

    async def close(self) -> None:
        pass
