"""Fit each window of samples, and pair every frame with the model that serves it."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from rpca_bgsub.background.colour import ColourTransform
from rpca_bgsub.background.filters import Floats, Indices
from rpca_bgsub.background.follower import FittedView, Placement, ViewFollower
from rpca_bgsub.background.given import OTHER_VIEW, lay_on_view
from rpca_bgsub.background.grouping import card_leeway, group_samples
from rpca_bgsub.background.light import Solver
from rpca_bgsub.background.model import BackgroundModel
from rpca_bgsub.background.scale import Reduced, Scale
from rpca_bgsub.background.views import Signature, View
from rpca_bgsub.errors import ClipError
from rpca_bgsub.foreground.segmenter import Segmenter
from rpca_bgsub.frames import BlindReason, ChunkRecord, Frame, Planes
from rpca_bgsub.pipeline.options import require_two_frames
from rpca_bgsub.pipeline.sampler import Window
from rpca_bgsub.runtime.executor import Executor

MOST_VIEWS = 16  # in one chunk, which bounds its memory; a tour seldom has more positions


@dataclass(frozen=True)
class Chunk:
    """The models for a run of frames: one for each view that the camera has near that time."""

    scale: Scale
    colour: ColourTransform
    views: list[FittedView]
    last_frame: float  # infinite for the last chunk
    sample_frames: Indices
    sample_clocks: Floats


class Located(NamedTuple):
    frame: Frame
    seen: Signature
    placement: Placement | BlindReason


@dataclass
class ChunkFitter:
    scale: Scale
    segmenter: Segmenter
    solver: Solver
    executor: Executor
    plate: Planes | None  # the empty scene, if the user gives it
    _plate_has_matched: bool = False

    def fit(self, window: Window) -> Chunk:
        samples, scale = window.samples, self.scale
        require_two_frames(len(samples))
        colour = ColourTransform.of(scale.layout, [sample.reduced for sample in samples])

        def signature_at(place: int) -> Signature:
            self.executor.check()
            return Signature(colour.picture(samples[place].reduced), scale)

        groups, views = group_samples(signature_at, len(samples))[:MOST_VIEWS], []
        for group in groups:
            plate = self.plate and lay_on_view(self.plate, group.view, colour)
            self._plate_has_matched |= plate is not None
            model = BackgroundModel.fit(
                [samples[place] for place in sorted(group.poses)],
                scale,
                colour,
                self.segmenter.mark,
                motions=group.motions,
                plate=plate,
                solver=self.solver,
                sensitivity=self.segmenter.sensitivity,
                mapper=self.executor.map,
            )
            view = View(Signature(model.basis[0], scale), group.reach)
            leeway = card_leeway(group, groups, signature_at)
            views.append(FittedView(view, model, group.has_landmarks, group.is_steady, leeway))
        if self.plate and views and not self._plate_has_matched:
            raise ClipError(OTHER_VIEW)
        frames, clocks = np.array([s.index for s in samples]), np.array([s.clock for s in samples])
        return Chunk(scale, colour, views, window.serves[1], frames, clocks)


def locate_frames(
    frames: Iterable[tuple[Frame, Reduced]],
    chunks: Iterator[Chunk],
    on_chunk: Callable[[ChunkRecord], None],
) -> Iterator[Located]:
    """Find each frame's view, and report each run of frames that one model has served."""
    chunk, follower = next(chunks), ViewFollower()
    follower.use(chunk.views)
    serving: BackgroundModel | None = None
    first = last = 0
    for frame, reduced in frames:
        if frame.opens_file and serving:  # each file's report is written as the file ends
            on_chunk(replace(serving.record, first_frame=first, last_frame=last))
            serving = None
        while frame.index > chunk.last_frame:
            chunk = next(chunks)
            follower.use(chunk.views)
        seen = Signature(chunk.colour.picture(reduced), chunk.scale)
        clock = float(np.interp(frame.index, chunk.sample_frames, chunk.sample_clocks))
        placement = follower.follow(seen, clock)
        if isinstance(placement, Placement):
            if placement.model is not serving:
                if serving:
                    on_chunk(replace(serving.record, first_frame=first, last_frame=last))
                serving, first = placement.model, frame.index
            last = frame.index
        yield Located(frame, seen, placement)
    if serving:
        on_chunk(replace(serving.record, first_frame=first, last_frame=last))
