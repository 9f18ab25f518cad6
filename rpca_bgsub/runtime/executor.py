"""The threads that overlap reading, fitting and separating, and how they stop."""

import queue
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import islice
from typing import Any, Self, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

JOIN_TIMEOUT = 1.0  # seconds; a thread that is still compiling after this is left to end by itself


def batched(items: Iterator[Item], size: int) -> Iterator[list[Item]]:
    while batch := list(islice(items, size)):
        yield batch


class Stopped(Exception):
    """Ends a thread whose work is no longer wanted."""


class Executor:
    """A pool of workers and some producers. Leaving the context stops them all."""

    def __init__(self, workers: int, batch: int = 1, depth: int = 1) -> None:
        self._batch, self._depth = batch, depth
        self._pool = ThreadPoolExecutor(workers, "separate")
        self._stop = threading.Event()
        self._producers: list[tuple[threading.Thread, threading.Semaphore]] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._stop.set()
        self._pool.shutdown(wait=False, cancel_futures=True)
        for _thread, room in self._producers:
            room.release()
        for thread, _room in self._producers:
            thread.join(JOIN_TIMEOUT / len(self._producers))

    def check(self) -> None:
        """Raise `Stopped` once the context is left; long jobs call this now and then."""
        if self._stop.is_set():
            raise Stopped

    def map(self, job: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
        return list(self._pool.map(job, items))

    def stream(self, job: Callable[[Item], Result], items: Iterator[Item]) -> Iterator[Result]:
        """Like `map`, but lazily, with only a few batches under way."""
        pending: deque[Future[list[Result]]] = deque()
        for batch in batched(items, self._batch):
            pending.append(self._pool.submit(list, map(job, batch)))
            if len(pending) >= self._depth:
                yield from pending.popleft().result()
        while pending:
            yield from pending.popleft().result()

    def ahead(self, items: Iterator[Item], depth: int) -> Iterator[Item]:
        """Start producing now, on a thread of its own, at most `depth` items ahead of their use."""
        ready: queue.SimpleQueue[Any] = queue.SimpleQueue()
        room = threading.Semaphore(depth)

        def produce() -> None:
            try:
                while room.acquire():
                    self.check()
                    ready.put(next(items))
            except BaseException as ending:
                ready.put(ending)

        def consume() -> Iterator[Item]:
            while not isinstance(item := ready.get(), BaseException):
                room.release()
                yield item
            if not isinstance(item, StopIteration):
                raise item

        thread = threading.Thread(target=produce, name="separate-ahead", daemon=True)
        self._producers.append((thread, room))
        thread.start()
        return consume()
