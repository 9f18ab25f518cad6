"""Feeds the same frames and events to several writers, each on a thread of its own."""

import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor

from rpca_bgsub.frames import PixelLayout, Separation
from rpca_bgsub.objects.detections import FrameObjects
from rpca_bgsub.objects.events import Event
from rpca_bgsub.outputs.writer import Writer

# Waking a thread costs as much as encoding a small frame, so small frames travel in batches.
_BATCH_BYTES = 2 << 20
_LONGEST_BATCH = 32  # frames
_BATCHES_IN_FLIGHT = 3  # lets the other outputs go on while one encodes a keyframe

_Step = Callable[[Writer], None]


def frames_held(layout: PixelLayout) -> int:
    """The most frames that the writer threads keep alive at once."""
    return (_BATCHES_IN_FLIGHT + 1) * _batch_length(layout)


def _batch_length(layout: PixelLayout) -> int:
    return max(1, min(_LONGEST_BATCH, _BATCH_BYTES // layout.frame_bytes))


class WriterThreads:
    """An error in any writer is raised by a later `add_frame`, or by `finish`."""

    def __init__(self, writers: dict[str, Writer], layout: PixelLayout) -> None:
        self.cpu_seconds = dict.fromkeys(writers, 0.0)
        self._writers = writers
        self._threads = {name: ThreadPoolExecutor(1, f"write-{name}") for name in writers}
        self._wants_frames = any(
            type(w).add_frame is not Writer.add_frame for w in writers.values()
        )
        self._length = _batch_length(layout)
        self._batch: list[_Step] = []
        self._in_flight: deque[list[Future[None]]] = deque()

    def add_frame(self, objects: FrameObjects) -> None:
        if self._wants_frames:
            self._batch.append(lambda writer: writer.add_frame(objects))
        if len(self._batch) >= self._length:
            self._send()
            self._wait(leaving=_BATCHES_IN_FLIGHT)

    def add_event(self, event: Event, peak: Separation) -> None:
        self._batch.append(lambda writer: writer.add_event(event, peak))

    def finish(self) -> None:
        self._batch.append(lambda writer: writer.finish())
        self._send()
        self._wait(leaving=0)
        # Only now, as the system may switch threads within this call, which keeps the GIL.
        for name, thread in self._threads.items():
            self.cpu_seconds[name] = thread.submit(time.thread_time).result()

    def close(self) -> None:
        """Drop the batches that have not begun, and wait for those that have."""
        for thread in self._threads.values():
            thread.shutdown(wait=False, cancel_futures=True)
        for thread in self._threads.values():
            thread.shutdown()

    def _send(self) -> None:
        batch, self._batch = self._batch, []
        self._in_flight.append(
            [thread.submit(self._feed, name, batch) for name, thread in self._threads.items()]
        )

    def _wait(self, *, leaving: int) -> None:
        while len(self._in_flight) > leaving:
            for future in self._in_flight.popleft():
                future.result()

    def _feed(self, name: str, batch: list[_Step]) -> None:
        for step in batch:
            step(self._writers[name])
