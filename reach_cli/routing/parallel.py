"""Spreads texts over the cores. The matrix products inside release the interpreter's lock."""

import os
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache
from typing import TypeVar

T = TypeVar("T")

_SMALLEST_BATCH, _LARGEST_BATCH = 64, 128
CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(CORES, thread_name_prefix="reach-routing")


def in_batches(
    work: Callable[[list[str]], T], texts: Sequence[str]
) -> Iterator[tuple[list[str], T]]:
    """Each distinct text once, in batches of like length, with each batch's result."""
    distinct = sorted(dict.fromkeys(texts), key=len, reverse=True)
    size = min(max(len(distinct) // (2 * CORES), _SMALLEST_BATCH), _LARGEST_BATCH)
    batches = [distinct[start : start + size] for start in range(0, len(distinct), size)]
    if len(batches) == 1:
        yield batches[0], work(batches[0])
        return
    # Only a few wait in the pool's queue, so that a long build does not hold up live queries.
    running: deque[tuple[list[str], Future[T]]] = deque()
    try:
        for batch in batches:
            running.append((batch, _pool().submit(work, batch)))
            if len(running) > 2 * CORES:
                done, future = running.popleft()
                yield done, future.result()
        for done, future in running:
            yield done, future.result()
    finally:
        for _, future in running:
            future.cancel()
