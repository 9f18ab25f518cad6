"""A run of a recording's files as one source of frames, and their results one after another."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, suppress
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from threading import Lock

from rpca_bgsub import media
from rpca_bgsub.config.settings import Settings
from rpca_bgsub.errors import ClipError
from rpca_bgsub.frames import Frame, Offer, Planes, Separation
from rpca_bgsub.outputs.fanout import needs_background
from rpca_bgsub.pipeline import budget
from rpca_bgsub.pipeline.clip_run import Stages, write_result
from rpca_bgsub.pipeline.order import Order, Piece
from rpca_bgsub.runtime.progress import ProgressCallback
from rpca_bgsub.store.report import Report

_CHANGED = "it changed while it was being read; run this again"


class JoinedSource:
    """A `FrameSource` that numbers and times frames from the start of their recording.

    The full pass has the `served` files. A sampler's also has `reach` seconds on each side, from
    the `pieces` around them. A file that cannot be read is left out, with its error in `errors`.
    """

    def __init__(
        self,
        pieces: Sequence[Piece],
        served: Sequence[Piece],
        reach: float,
        open_clip: Callable[..., media.Clip],
    ) -> None:
        self.errors: dict[Path, Exception] = {}
        self._served, self._open = served, cache(open_clip)
        self._opening = Lock()
        self.layout, self.can_skip = self.clip(served[0]).layout, self.clip(served[0]).can_skip
        first, last = served[0], served[-1]
        begin = first.offset + first.start - reach
        end = last.offset + (last.end or last.duration) + reach
        self._sampled = [
            replace(
                piece,
                start=max(0, begin - piece.offset),
                end=end - piece.offset if end < piece.offset + piece.duration else None,
            )
            for piece in pieces
            if begin < piece.offset + piece.last_time and piece.offset < end
        ]

    def clip(self, piece: Piece) -> media.Clip:
        with self._opening:  # every thread must get the same one, as it gathers the warnings
            return self._open(piece.path, start=piece.start, end=piece.end)

    def frames(self) -> Iterator[Frame]:
        for piece in self._served:
            try:
                with closing(self._unchanged(piece).frames()) as frames:
                    for count, frame in enumerate(frames):
                        if frame.index >= piece.most_frames:
                            raise ClipError(_CHANGED)
                        index, time = piece.first_frame + frame.index, piece.offset + frame.time
                        yield replace(frame, index=index, time=time, opens_file=not count)
            except (ClipError, OSError) as error:
                self.errors[piece.path] = error

    def offers(self) -> Iterator[Offer]:
        for piece in self._sampled:
            with suppress(ClipError, OSError), closing(self._unchanged(piece).offers()) as offers:
                for index, time, load, depth in offers:
                    if index < piece.most_frames:
                        where = piece.first_frame + index, piece.offset + time
                        yield Offer(*where, partial(_or_lost, load), depth)

    def _unchanged(self, piece: Piece) -> media.Clip:
        if (clip := self.clip(piece)).layout != self.layout:
            raise ClipError(_CHANGED)
        return clip


def _or_lost(load: Callable[[], Planes | None]) -> Planes | None:
    with suppress(ClipError, OSError):
        return load()
    return None


class RecordingRun(ExitStack):
    """One pass over consecutive files. Each call of `write` takes the next file's frames."""

    def __init__(
        self,
        pieces: Sequence[Piece],
        served: Sequence[Piece],
        reach: float,
        settings: Settings,
        threads: int,
    ) -> None:
        super().__init__()
        decoders = budget.decoder_threads(settings, threads)
        opener = partial(
            media.open_clip, reader=settings.reader, fps=settings.fps, threads=decoders
        )
        self._source = JoinedSource(pieces, served, reach, opener)
        self._stages = Stages(self._source.clip(served[0]), settings, threads)
        self._backgrounds = needs_background(settings.outputs)
        self._waiting = list(served)
        self._is_between_files = True
        self._separations = self.enter_context(
            self._stages.separating(self._source, backgrounds=self._backgrounds)
        )
        self._ahead: Separation | None = None

    def can_write(self, order: Order) -> bool:
        """Whether the pass has come to this file, and has all that its outputs need."""
        return (
            self._is_between_files
            and [piece.path for piece in self._waiting[:1]] == [order.job.path]
            and self._backgrounds >= needs_background(order.settings.outputs)
        )

    def write(self, order: Order, on_progress: ProgressCallback) -> Report:
        piece = self._waiting.pop(0)
        self._is_between_files = False
        self._stages.begin_file(piece.first_frame)
        clip = self._source.clip(piece)
        return write_result(order, clip, self._separations_of(piece), self._stages, on_progress)

    def _separations_of(self, piece: Piece) -> Iterator[Separation]:
        """The file's own frames, with its own numbers and times."""
        end = piece.first_frame + piece.most_frames if self._waiting else math.inf
        self._ahead = self._ahead or next(self._separations, None)
        while self._ahead and (frame := self._ahead.frame).index < end:
            index, time = frame.index - piece.first_frame, round(frame.time - piece.offset, 9)
            yield replace(self._ahead, frame=replace(frame, index=index, time=time))
            self._ahead = next(self._separations, None)
        self._is_between_files = True
        if error := self._source.errors.get(piece.path):
            raise error
