"""Asks `routing.llm` about the unsure rows, and pays for each question once."""

import asyncio
import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from typing import Any

import orjson

from reach_cli.core.chat_model import ChatModel, Completion
from reach_cli.core.decision import Decision, RoutingContext
from reach_cli.core.errors import ReachError
from reach_cli.core.message import scope_key
from reach_cli.core.reply import TextSink
from reach_cli.routing.router import Router

ANSWERS_DB = ".reach/llm_answers.db"
_CALLS_AT_ONCE = 4

Question = tuple[str, RoutingContext, Decision]


class CachedModel:
    """Answers are kept under a hash of the question. A failure is kept for this run only."""

    def __init__(self, model: ChatModel, identity: str, answers: sqlite3.Connection) -> None:
        self._model = model
        self._identity = identity
        self._answers = answers
        self._asking: dict[str, asyncio.Task[Completion]] = {}
        self._slots = asyncio.Semaphore(_CALLS_AT_ONCE)
        self.calls = 0
        self.failed = 0
        self.first_failure: str | None = None
        answers.execute("CREATE TABLE IF NOT EXISTS answers (key TEXT PRIMARY KEY, answer TEXT)")

    async def complete(
        self,
        messages: Sequence[Mapping[str, Any]],
        *,
        tools: Sequence[Mapping[str, Any]] = (),
        on_text: TextSink | None = None,
    ) -> Completion:
        key = scope_key(self._identity, orjson.dumps(messages).decode())
        if row := self._answers.execute(
            "SELECT answer FROM answers WHERE key = ?", [key]
        ).fetchone():
            return Completion(row[0])
        if key not in self._asking:
            self._asking[key] = asyncio.create_task(self._ask(key, messages))
        return await self._asking[key]

    async def _ask(self, key: str, messages: Sequence[Mapping[str, Any]]) -> Completion:
        async with self._slots:
            self.calls += 1
            try:
                completion = await self._model.complete(messages)
            except ReachError as error:
                self.failed += 1
                self.first_failure = self.first_failure or error.message
                raise
        self._answers.execute("REPLACE INTO answers VALUES (?, ?)", [key, completion.text])
        del self._asking[key]
        return completion


class Adviser:
    def __init__(self, router: Router, model: CachedModel, runner: asyncio.Runner) -> None:
        self._router = router
        self._runner = runner
        self.model = model

    def advise(self, questions: Sequence[Question]) -> list[Decision]:
        """Each decision as the gateway would leave it."""
        decisions = [decision for _, _, decision in questions]
        unsure = [at for at, decision in enumerate(decisions) if self._router.is_unsure(decision)]

        async def consult(at: int) -> None:
            decisions[at] = await self._router.consult(*questions[at], self.model)

        async def consult_all() -> None:
            await asyncio.gather(*map(consult, unsure))

        if unsure:
            self._runner.run(consult_all())
        return decisions


@contextmanager
def open_adviser(router: Router) -> Iterator[Adviser]:
    from reach_cli.core.clock import SystemClock
    from reach_cli.resilience.outbound import local_outbound
    from reach_cli.transports.openai_model import OpenAIModel

    settings = router.registry.settings.routing.llm
    if settings is None:
        raise ReachError("--llm needs a model", help="set `routing.llm.model` in reach.yaml")
    identity = scope_key(settings.model.get(), settings.api_base.get() if settings.api_base else "")
    path = router.registry.root / ANSWERS_DB
    path.parent.mkdir(exist_ok=True)
    outbound = local_outbound(SystemClock())
    with asyncio.Runner() as runner:
        try:
            with closing(sqlite3.connect(path, isolation_level=None)) as answers:
                model = CachedModel(OpenAIModel(outbound, settings), identity, answers)
                yield Adviser(router, model, runner)
        except sqlite3.Error as error:
            raise ReachError(f"{path}: {error}", help="it is only a cache: delete it") from None
        finally:
            runner.run(outbound.close())
