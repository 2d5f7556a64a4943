"""The examples in the pages on agents, the client, simulate and traces work as printed."""

import asyncio
import re
import shlex
import shutil

import pytest
import yaml

from reach_cli.config.agent import Agent
from reach_cli.transports.stand_in import stand_in
from tests.support.dispatching import Desk, agent, outbound
from tests.support.projects import REPO
from tests.support.servers import served

__all__ = ["outbound"]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (REPO / "docs" / page).read_text(), re.DOTALL)


@pytest.fixture
def checkout(tmp_path, monkeypatch):
    """The samples, with text features alone, in the current folder."""
    for name in ("sample_registry", "sample_logs"):
        shutil.copytree(REPO / name, tmp_path / name, ignore=shutil.ignore_patterns(".reach"))
    path = tmp_path / "sample_registry/reach.yaml"
    settings = yaml.safe_load(path.read_text())
    settings["routing"]["semantic"] = {"embedding_model": "none"}
    path.write_text(yaml.safe_dump(settings))
    monkeypatch.chdir(tmp_path)
    return tmp_path


def test_the_agent_files_are_valid():
    for text in blocks("agents.md", "yaml"):
        assert Agent.model_validate({"name": "a", "capabilities": ["a.b"]} | yaml.safe_load(text))


async def test_the_example_agent_answers(outbound):
    [program] = blocks("agents.md", "python")
    program = program.replace("9001), Agent).serve_forever()", "0), Agent)")
    program = program.replace("\nThreadingHTTPServer(", "\nserver = ThreadingHTTPServer(")
    scope = {}
    exec(program, scope)
    with scope["server"] as server:
        desk = Desk(outbound, [agent(url=f"http://127.0.0.1:{server.server_port}")], None)
        reply, _ = await asyncio.gather(
            desk.ask("my parcel"), asyncio.to_thread(server.handle_request)
        )
    assert reply.reply_text == "Looking into: my parcel"


async def test_the_client_examples_run(checkout, capsys):
    async with served(checkout / "sample_registry", call_agent=stand_in) as server:
        for program in blocks("sdk.md", "python"):
            await asyncio.to_thread(exec, program.replace("http://127.0.0.1:8700", server.url), {})
    printed = capsys.readouterr().out
    assert "completed [order_agent" in printed and "from billing_agent" in printed


def test_the_example_scenario_passes(reach, checkout):
    (checkout / "cancel.yaml").write_text(blocks("simulate.md", "yaml")[0])
    assert reach("simulate", "cancel.yaml", "-c", "sample_registry").code == 0


def test_the_trace_commands_run_in_order(reach, checkout):
    for line in "".join(blocks("trace.md", "sh")).splitlines():
        ran = reach(*shlex.split(line)[1:])
        assert ran.code == 0, f"{line}\n{ran.out}{ran.err}"
