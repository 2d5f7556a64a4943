"""Runs the semantic model off the event loop, in batches, and remembers its scores."""

import asyncio
import hashlib
from concurrent.futures import ThreadPoolExecutor
from itertools import islice

from cachetools import LRUCache

from reach_cli.core.decision import Decision, RoutingContext
from reach_cli.routing.router import Router
from reach_cli.routing.scores import Scores

_CACHED_TEXTS = 20_000
_BATCH = 64
_WORKER = ThreadPoolExecutor(1, "reach-score")


class Scorer:
    """Belongs to one router, so a new registry version starts with an empty cache."""

    def __init__(self, router: Router) -> None:
        self.router = router
        self._known: LRUCache[bytes, Scores] = LRUCache(_CACHED_TEXTS)
        self._wanted: dict[bytes, tuple[str, list[asyncio.Future[Scores]]]] = {}
        self._working: asyncio.Task[None] | None = None

    async def decide(self, text: str, context: RoutingContext) -> Decision:
        router = self.router
        return router.shortcut(text, context) or router.decide(text, context, await self._of(text))

    async def _of(self, text: str) -> Scores:
        key = hashlib.blake2b(text.encode(), digest_size=16).digest()
        if (scores := self._known.get(key)) is not None:
            return scores
        result: asyncio.Future[Scores] = asyncio.get_running_loop().create_future()
        self._wanted.setdefault(key, (text, []))[1].append(result)
        if self._working is None:
            self._working = asyncio.create_task(self._work())
        return await result

    async def _work(self) -> None:
        try:
            while self._wanted:
                await self._score(list(islice(self._wanted, _BATCH)))
        finally:
            self._working = None

    async def _score(self, keys: list[bytes]) -> None:
        texts = [self._wanted[key][0] for key in keys]
        failure = None
        try:
            loop = asyncio.get_running_loop()
            scores = await loop.run_in_executor(_WORKER, self.router.score, texts)
            self._known.update(zip(keys, scores, strict=True))
        except Exception as error:
            failure = error
        for key in keys:
            for result in self._wanted.pop(key)[1]:
                if result.done():
                    continue
                if failure:
                    result.set_exception(failure)
                else:
                    result.set_result(self._known[key])
