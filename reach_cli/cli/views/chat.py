"""`reach simulate --interactive`."""

import asyncio
import sys
from contextlib import AbstractAsyncContextManager, AsyncExitStack, suppress
from dataclasses import replace
from typing import get_args

from reach_cli.cli.output import note, show, show_error
from reach_cli.cli.views.simulate import outcome, show_seen
from reach_cli.cli.views.trace import show_trace
from reach_cli.config.scenario import PlatformFault
from reach_cli.core.errors import ReachError
from reach_cli.core.message import Message
from reach_cli.core.rate import parse_duration
from reach_cli.offline.simulate.report import Played
from reach_cli.offline.simulate.scenarios import new_session_id
from reach_cli.offline.simulate.simulation import Setup, Simulation, open_simulation
from reach_cli.offline.traces.reading import find_trace

_HELP = """Type a message, or:
  /trace        the last turn's steps
  /new          start another session
  /wait 30m     let time pass
  /caller NAME  speak as another caller
  /fail KIND    with --channel, make the next send fail
  /quit"""


class _Chat:
    def __init__(self, simulation: Simulation) -> None:
        self._simulation = simulation
        self._speaker = Message("", new_session_id(), user_id="you")
        self._last_trace = ""

    async def hear(self, line: str) -> None:
        match line.split():
            case ["/trace"] if self._last_trace:
                show_trace(await find_trace(self._simulation.setup.traces, self._last_trace))
            case ["/new"]:
                self._speaker = replace(self._speaker, session_id=new_session_id())
            case ["/wait", *words]:
                try:
                    await self._simulation.wait(parse_duration(" ".join(words)))
                except ValueError as error:
                    note(str(error))
            case ["/caller", name]:
                self._speaker = replace(self._speaker, caller=name)
            case ["/fail", *kinds] if platform := self._simulation.platform:
                known = get_args(PlatformFault)
                if not kinds or not set(kinds) <= set(known):
                    raise ReachError(f"a send fails with one of: {', '.join(known)}")
                platform.fail(*(fault for kind in kinds for fault in known if fault == kind))
            case [first, *_] if first.startswith("/"):
                note(_HELP)
            case [_, *_]:
                await self._say(line)

    async def _say(self, text: str) -> None:
        turn = await self._simulation.say(replace(self._speaker, text=text))
        seen = await self._simulation.seen()
        await self._simulation.keep_traces()
        played, self._last_trace = Played.of("", turn), turn.trace_id
        if seen:
            show_seen(seen)
        elif played.answer or played.error:
            show(played.answer or f"error: {played.error}")
        show(f"  ({outcome(played)})")


def chat(setup: AbstractAsyncContextManager[Setup]) -> None:
    """The event loop rests while the user types, so Ctrl-C and line editing work as usual."""
    stack, typing = AsyncExitStack(), sys.stdin.isatty()

    async def start() -> _Chat:
        opened = await stack.enter_async_context(setup)
        return _Chat(await stack.enter_async_context(open_simulation(opened)))

    if typing:
        with suppress(ImportError):
            import readline  # noqa: F401
        note(_HELP)
    with asyncio.Runner() as runner:
        try:
            session = runner.run(start())
            while (line := _next_line("> " if typing else "")) not in ("/quit", "/exit"):
                try:
                    runner.run(session.hear(line))
                except ReachError as error:
                    show_error(error)
        finally:
            runner.run(stack.aclose())


def _next_line(prompt: str) -> str:
    try:
        return input(prompt).strip().encode(errors="replace").decode()
    except (EOFError, KeyboardInterrupt):
        return "/quit"
    except UnicodeDecodeError:
        raise ReachError("the input is not UTF-8", help="set the terminal to UTF-8") from None
