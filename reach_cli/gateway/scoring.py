"""Runs the semantic model off the event loop, in batches, and remembers its scores."""

import asyncio
import hashlib
import math
from concurrent.futures import ThreadPoolExecutor

from cachetools import LRUCache

from reach_cli.core.decision import Decision, RoutingContext
from reach_cli.routing.parallel import CORES
from reach_cli.routing.router import Router
from reach_cli.routing.scores import Scores

_CACHED_TEXTS = 20_000
_SMALLEST_SHARE, _WORTH_A_BATCH, _LARGEST_BATCH = 8, 16, 64
# One more than there are cores, so that a core has work while a batch is handed back.
_WORKERS = CORES + 1
_THREADS = ThreadPoolExecutor(_WORKERS, "reach-score")


class Scorer:
    """Belongs to one router, so a new registry version starts with an empty cache."""

    def __init__(self, router: Router) -> None:
        self.router = router
        self._known: LRUCache[bytes, Scores] = LRUCache(_CACHED_TEXTS)
        self._waiting: dict[bytes, list[asyncio.Future[Scores]]] = {}
        self._queue: list[tuple[bytes, str]] = []
        self._workers: set[asyncio.Task[None]] = set()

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
        if len(self._workers) < _WORKERS:
            self._workers.add(asyncio.create_task(self._work()))
        return await result

    async def _work(self) -> None:
        try:
            while batch := self._next_batch():
                await self._score(batch)
        finally:
            self._workers.difference_update({asyncio.current_task()})

    def _next_batch(self) -> list[tuple[bytes, str]]:
        """Nothing while large batches run and few texts wait: a text costs more in a small one."""
        running = len(self._waiting) - len(self._queue)
        if len(self._queue) < min(running, _WORTH_A_BATCH) and running >= _SMALLEST_SHARE:
            return []
        share = math.ceil(len(self._waiting) / _WORKERS)
        size = min(max(share, _WORTH_A_BATCH if running else _SMALLEST_SHARE), _LARGEST_BATCH)
        batch, self._queue = self._queue[:size], self._queue[size:]
        return batch

    async def _score(self, batch: list[tuple[bytes, str]]) -> None:
        keys, texts = zip(*batch, strict=True)
        failure = None
        try:
            loop = asyncio.get_running_loop()
            scores = await loop.run_in_executor(_THREADS, self.router.score, texts)
            self._known.update(zip(keys, scores, strict=True))
        except Exception as error:
            failure = error
        for key in keys:
            for result in self._waiting.pop(key):
                if result.done():
                    continue
                if failure:
                    result.set_exception(failure)
                else:
                    result.set_result(self._known[key])
