"""Runs the semantic model off the event loop, in batches, and remembers its scores."""

import asyncio
import hashlib
from concurrent.futures import ThreadPoolExecutor

from cachetools import LRUCache

from reach_cli.core.decision import Decision, RoutingContext
from reach_cli.routing.parallel import CORES
from reach_cli.routing.router import Router
from reach_cli.routing.scores import Scores

_CACHED_TEXTS = 20_000
_BATCH = 64
_BUSY_BATCH = 4
_JOIN_SECONDS = 0.003
_THREADS = ThreadPoolExecutor(CORES, "reach-score")


class Scorer:
    """Belongs to one router, so a new registry version starts with an empty cache."""

    def __init__(self, router: Router) -> None:
        self.router = router
        self._known: LRUCache[bytes, Scores] = LRUCache(_CACHED_TEXTS)
        self._waiting: dict[bytes, list[asyncio.Future[Scores]]] = {}
        self._queue: list[tuple[bytes, str]] = []
        self._workers: set[asyncio.Task[None]] = set()
        self._in_hand = 0
        self._gathering = asyncio.Lock()

    async def decide(self, text: str, context: RoutingContext) -> Decision:
        router = self.router
        return router.shortcut(text, context) or router.decide(text, context, await self._of(text))

    async def _of(self, text: str) -> Scores:
        key = hashlib.blake2b(text.encode(), digest_size=16).digest()
        if (scores := self._known.get(key)) is not None:
            return scores
        if key not in self._waiting:
            self._waiting[key] = []
            self._queue.append((key, text))
        result: asyncio.Future[Scores] = asyncio.get_running_loop().create_future()
        self._waiting[key].append(result)
        if len(self._workers) < CORES:
            self._workers.add(asyncio.create_task(self._work()))
        return await result

    async def _work(self) -> None:
        try:
            while batch := await self._next_batch():
                await self._score(batch)
        finally:
            self._workers.difference_update({asyncio.current_task()})

    async def _next_batch(self) -> list[tuple[bytes, str]]:
        """Under load it waits for a batch to fill, since each text in a small one costs more."""
        async with self._gathering:
            seen = 0
            while self._in_hand >= _BUSY_BATCH and seen < len(self._queue) < self._in_hand:
                seen = len(self._queue)
                await asyncio.sleep(_JOIN_SECONDS)
            share = len(self._queue) if self._in_hand else -(-len(self._queue) // CORES)
            size = min(max(share, _BUSY_BATCH), _BATCH)
            batch, self._queue = self._queue[:size], self._queue[size:]
            return batch

    async def _score(self, batch: list[tuple[bytes, str]]) -> None:
        keys, texts = zip(*batch, strict=True)
        failure = None
        self._in_hand += len(batch)
        try:
            loop = asyncio.get_running_loop()
            scores = await loop.run_in_executor(_THREADS, self.router.score, texts)
            self._known.update(zip(keys, scores, strict=True))
        except Exception as error:
            failure = error
        finally:
            self._in_hand -= len(batch)
        for key in keys:
            for result in self._waiting.pop(key):
                if result.done():
                    continue
                if failure:
                    result.set_exception(failure)
                else:
                    result.set_result(self._known[key])
