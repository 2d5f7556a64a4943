"""Every command in the manual is a real one, and those that can run on the samples do."""

import asyncio
import re
import shlex
import shutil
import subprocess
from functools import cache

import httpx
import pytest
from typer.main import get_command

from reach_cli.cli.app import build_app
from tests.support.manual import PAGES, page
from tests.support.projects import unavailable
from tests.support.servers import server_process

SHELL = ("sh", "console")
SERVER = re.compile(r"(http://)?(localhost|127\.0\.0\.1):8700")
CANNOT_RUN = re.compile(
    r"""
      \ (ID|LOG|r_1a2b)\b                               # a placeholder
    | \ -i\b | \.reach/labels                           # a person at the keyboard
    | ^reach\ (serve|shadow)\b                          # goes on until it is stopped
    | ^reach\ (doctor|channels|state)\b | \$\w+_KEY\b   # an account, agents or Postgres
    """,
    re.VERBOSE,
)
# Text features alone may miss a bar that the default model clears.
JUDGES_ROUTING = re.compile(r"--min-recall|^reach (learn|simulate) .*sample_logs")


def reach_lines(blocks):
    lines = (line for block in blocks for line in block.text.replace("\\\n", "").splitlines())
    found = (re.search(r"(?:^\s*|^\$ |/bin/)(reach [a-z-].*)", line) for line in lines)
    return [match[1] for match in found if match]


def arguments_of(line):
    words = shlex.split(line, comments=True)[1:]
    return words[: next((i for i, word in enumerate(words) if word in (">", "|")), None)]


@cache
def command_line():
    return get_command(build_app())


def command_of(arguments):
    """The command that the first words name, and the words that are left for it."""
    command = command_line()
    while arguments and hasattr(command, "commands") and not arguments[0].startswith("-"):
        command, arguments = command.commands[arguments[0]], arguments[1:]
    return command, arguments


def options_of(command):
    return {name for each in command.params for name in (*each.opts, *each.secondary_opts)}


@pytest.mark.parametrize("source", PAGES, ids=str)
def test_commands_parse(source, checkout):
    for line in reach_lines(source.blocks(*SHELL, "text")):
        command, rest = command_of(arguments_of(line))
        command.make_context(line, rest or ["--config", "."] * hasattr(command, "commands"))


@pytest.mark.parametrize("source", PAGES, ids=str)
def test_commands_and_options_in_prose_exist(source):
    for span in source.spans:
        if span.startswith("reach "):
            command, rest = command_of(span.split()[1:])
            named = set(re.findall(r"(?<![\w-])--?[a-z][\w-]*", " ".join(rest)))
            assert named <= options_of(command) | {"--help"}, span


async def test_endpoints_exist(demo):
    def shape(path):
        return re.sub(r"\{\w+\}|\b[A-Z]+$", "{}", path)

    paths = (await demo.get("/openapi.json")).json()["paths"]
    real = {(method.upper(), shape(path)) for path in paths for method in paths[path]}
    spans = (span for each in PAGES for span in each.spans)
    calls = (re.match(r"(GET|POST|PUT|PATCH|DELETE) (/v1/[^\s?]+)", span) for span in spans)
    named = {(call[1], shape(call[2])) for call in calls if call}
    for each in PAGES:
        for block in each.blocks(*SHELL):
            paths = re.findall(r":8700(/v1/\S+)[\s\\]+-d ", block.text)
            named |= {("POST", path) for path in paths}
    assert ("POST", "/v1/notifications") in named
    assert named - real == set()


def runnable(source):
    return [line for line in reach_lines(source.blocks(*SHELL)) if not CANNOT_RUN.search(line)]


@pytest.mark.parametrize("source", [each for each in PAGES if runnable(each)], ids=str)
async def test_commands_run_in_order(source, demo, reach, monkeypatch):
    # A command without -c is meant for the reader's own project, which has seen some traffic.
    monkeypatch.setenv("REACH_CONFIG", "sample_registry")
    await demo.chat("where is my parcel?", user_id="u_1042")
    for line in runnable(source):
        arguments = arguments_of(line)
        if "--model" in options_of(command_of(arguments)[0]):
            arguments += ["--model", "none"]
        ran = await asyncio.to_thread(reach, *arguments)
        assert ran.code == 0 or (ran.code == 1 and JUDGES_ROUTING.search(line)), (
            f"{line}\n{ran.out}{ran.err}"
        )


def test_the_demo_starts(checkout):
    [line] = reach_lines(page("docs/serve.md").blocks(*SHELL))
    with server_process(checkout, *arguments_of(line)[1:]) as server:
        assert httpx.get(f"{server.url}/console", follow_redirects=True).status_code == 200


@pytest.mark.parametrize(
    "script",
    [
        pytest.param(block.text, id=block.place)
        for each in PAGES
        for block in each.blocks(*SHELL)
        if "curl " in block.text and not CANNOT_RUN.search(block.text)
    ],
)
async def test_a_request_succeeds(script, demo):
    for program in ("curl", "jq"):
        if f"{program} " in script and not shutil.which(program):
            unavailable(f"needs {program}")
    strict = 'set -eo pipefail; curl() { command curl --fail --noproxy "*" "$@"; }\n'
    command = ["bash", "-c", strict + SERVER.sub(demo.url, script)]
    ran = await asyncio.to_thread(subprocess.run, command, capture_output=True, text=True)
    assert (ran.returncode, ran.stdout[:1]) == (0, "{"), ran.stderr


def test_the_example_scenario_passes(reach, checkout):
    (checkout / "cancel.yaml").write_text(page("docs/simulate.md").blocks("yaml")[0].text, "utf-8")
    assert reach("simulate", "cancel.yaml", "-c", "sample_registry").code == 0
