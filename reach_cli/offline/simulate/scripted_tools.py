"""Tools that answer as a scenario says."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

from reach_cli.config.scripted_tool import ScriptedAnswer, ScriptedTool
from reach_cli.config.tool import Tool
from reach_cli.offline.simulate.scripted_agents import scripted_fault
from reach_cli.tools.call import Answer, Call, Connector, Send
from reach_cli.tools.stand_in import example_answer

_UNSCRIPTED = (ScriptedTool(),)


class ScriptedTools:
    pretends = True

    def __init__(self, live: Connector | None = None) -> None:
        """Only reads go to `live`: a real write would leave no record once the run is over."""
        self._live = live
        self._script: Mapping[str, Sequence[ScriptedTool]] = {}
        self.calls: Counter[str] = Counter()

    def follow(self, script: Mapping[str, Sequence[ScriptedTool]]) -> None:
        self._script, self.calls = script, Counter()

    async def prepare(self, call: Call) -> Send:
        real = await self._live.prepare(call) if self._live and not call.tool.writes else None

        async def send() -> Answer:
            scripted = self._next(call)
            if real:
                return await real()
            if scripted and scripted.error:
                raise scripted_fault(scripted.error, call.peer)
            if scripted and scripted.result is not None:
                return Answer(scripted.result)
            return example_answer(call)

        return send

    def keep_only(self, tools: Iterable[Tool]) -> None:
        if self._live:
            self._live.keep_only(tools)

    async def close(self) -> None:
        if self._live:
            await self._live.close()

    def _next(self, call: Call) -> ScriptedAnswer | None:
        """A precheck goes with the coming attempt, and a lookup with the last one."""
        tool, attempts = call.tool, self._script.get(call.tool.name, _UNSCRIPTED)
        made = self.calls[tool.name]
        if call.operation is tool.status_lookup:
            return attempts[min(max(made, 1), len(attempts)) - 1].status_lookup
        attempt = attempts[min(made, len(attempts) - 1)]
        if call.operation is tool.precheck:
            return attempt.precheck
        self.calls[tool.name] += 1
        return attempt
