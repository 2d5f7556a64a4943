"""A dispatcher over a project's agents, with a clock that skips every wait."""

from pathlib import Path

import pytest
import yaml

from reach_cli.config.project import read_files
from reach_cli.core.decision import Decision, Via
from reach_cli.core.message import Message
from reach_cli.core.reply import AgentRequest
from reach_cli.core.turn import Turn, new_id
from reach_cli.gateway.dispatch.dispatcher import Dispatcher
from reach_cli.gateway.tool_loop import ToolLoop
from reach_cli.offline.simulate.clock import SimulatedClock
from reach_cli.resilience.outbound import local_outbound


def agent(name="shop", url=None, transport=None, **fields):
    way = {**({"endpoint": url} if url else {}), **(transport or {})}
    return {
        "name": name,
        "capabilities": [f"{name}.ask"],
        "channels": [way] if way else [],
        **fields,
    }


class Desk:
    def __init__(self, outbound, agents, settings, call_agent=None, ask_model=None):
        files = {f"agents/{each['name']}.yaml": yaml.safe_dump(each) for each in agents}
        if settings:
            files["reach.yaml"] = yaml.safe_dump(settings)
        self.registry, problems = read_files(Path(), files)
        assert not problems
        self.clock = outbound.clock
        self.dispatcher = Dispatcher(
            outbound, call_agent, ask_model or ToolLoop(outbound, None, None).answer
        )
        self.first = agents[0]["name"]

    async def ask(self, text="hello", *, to=None, on_text=None, decision=None, **fields):
        """Gives the reply, and leaves the `turn`, the `request` and who `answered`."""
        to = to or self.first
        known = {"session_id": "s", "user_id": None, "caller": "user_proxy", "capability": None}
        self.request = AgentRequest(text, trace_id="trace-1", turn_id=new_id("t"), **known | fields)
        message = Message(text, self.request.session_id)
        self.turn = Turn(self.request.turn_id, "trace-1", message, 0, message.session_key)
        self.turn.decision = decision or Decision(to, None, 1, Via.SEMANTIC)

        async def brief(member):
            return self.request, on_text

        answered, reply = await self.dispatcher.answer(
            self.registry, self.turn, to, self.request, brief
        )
        self.answered = answered.name
        return reply

    async def fails(self, kind, *arguments, **options):
        with pytest.raises(kind) as caught:
            await self.ask(*arguments, **options)
        return caught.value

    def recorded(self, event):
        return [each for each in self.turn.events if each["event"] == event]


@pytest.fixture
async def outbound():
    made = local_outbound(SimulatedClock())
    yield made
    await made.close()


@pytest.fixture
def desk(outbound):
    return lambda *agents, settings=None, **parts: Desk(outbound, agents, settings, **parts)
