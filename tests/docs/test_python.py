"""The manual's programs run as printed, but for their port.

The channel that docs/channels.md defines is put to work in tests/channels.
"""

import asyncio

import pytest

from tests.support.dispatching import Desk, agent, outbound
from tests.support.manual import blocks, page

__all__ = ["outbound"]

[AGENT] = page("docs/agents.md").blocks("python")


@pytest.mark.parametrize(
    "block", [block for block in blocks("python") if block != AGENT], ids=lambda block: block.place
)
async def test_a_program_runs(block, demo, capsys):
    program = block.text.replace("http://127.0.0.1:8700", demo.url)
    await asyncio.to_thread(exec, program, {"__name__": __name__})
    # A stand-in's answer names its agent.
    assert ("_agent" in capsys.readouterr().out) == ("print(" in program)


async def test_the_example_agent_answers(outbound):
    program = AGENT.text.replace("9001), Agent).serve_forever()", "0), Agent)")
    program = program.replace("\nThreadingHTTPServer(", "\nserver = ThreadingHTTPServer(")
    scope = {}
    exec(program, scope)
    with scope["server"] as server:
        desk = Desk(outbound, [agent(url=f"http://127.0.0.1:{server.server_port}")], None)
        reply, _ = await asyncio.gather(
            desk.ask("my parcel"), asyncio.to_thread(server.handle_request)
        )
    assert reply.reply_text == "Looking into: my parcel"
