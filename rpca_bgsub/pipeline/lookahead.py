"""The default way of separating: models are fitted ahead, and worker threads apply them."""

from collections.abc import Callable, Generator, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from typing import NamedTuple

from rpca_bgsub.background.light import Solver
from rpca_bgsub.background.model import Prediction
from rpca_bgsub.background.rendering import Renderer
from rpca_bgsub.background.scale import Scale
from rpca_bgsub.foreground.candidates import Candidates
from rpca_bgsub.foreground.segmenter import Segmenter
from rpca_bgsub.foreground.specks import misses_particles
from rpca_bgsub.frames import (
    BlindReason,
    ChunkRecord,
    Frame,
    FrameSource,
    Mask,
    PixelLayout,
    Separation,
    empty_mask,
)
from rpca_bgsub.pipeline.chunks import ChunkFitter, Located, locate_frames
from rpca_bgsub.pipeline.options import SceneOptions
from rpca_bgsub.pipeline.plan import Plan
from rpca_bgsub.pipeline.sampler import windows
from rpca_bgsub.runtime.executor import Executor, batched

QUIET_RUN = 16  # frames that one prediction may clear
PARTICLES_REMOVED = (
    "clean-up removed many tiny moving specks; if they are particles, --min-area 1 keeps them"
)


class _Examined(NamedTuple):
    frame: Frame
    prediction: Prediction | BlindReason
    candidates: Candidates | None = None


def separate_refined(
    source: FrameSource,
    options: SceneOptions,
    *,
    memory: int,
    threads: int,
    backgrounds: bool,
    on_chunk: Callable[[ChunkRecord], None],
    warn: Callable[[str], None],
) -> Generator[Separation, None, None]:
    scale = Scale.of(source.layout)
    plan = Plan.of(scale, memory, threads)
    segmenter = Segmenter(options.sensitivity, options.min_area, options.roi)
    solver = Solver(options.method, options.lam, options.max_rank)

    def examine(job: tuple[Located, Prediction | None]) -> _Examined:
        (frame, picture, placement), quiet = job
        if isinstance(placement, str):
            return _Examined(frame, placement)
        if quiet and not backgrounds:
            return _Examined(frame, replace(quiet, frame=frame, picture=picture))
        prediction = placement.model.predict(frame, picture, placement.motion)
        return _Examined(frame, prediction, None if quiet else segmenter.candidates(prediction))

    def segment(job: tuple[_Examined, list[Candidates | None]]) -> tuple[_Examined, Mask]:
        examined, neighbours = job
        if isinstance(examined.prediction, str):
            return examined, empty_mask(source.layout)
        return examined, segmenter.mask(examined.prediction, examined.candidates, neighbours)

    with Executor(min(threads, plan.batches), plan.batch, plan.batches) as executor:
        in_background = partial(executor.ahead, depth=2) if plan.two_samplers else None
        stoppable = _Stoppable(source, executor)
        sampled = windows(stoppable, scale, options.hold, plan.capacity, in_background)
        fitter = ChunkFitter(scale, segmenter, solver, executor, options.background)
        chunks = executor.ahead(map(fitter.fit, sampled), 1)
        batches = executor.ahead(
            batched(source.frames(), plan.batch), plan.batches, plan.head_start
        )
        located = locate_frames(chain.from_iterable(batches), chunks, on_chunk)
        examined = _with_neighbours(executor.stream(examine, _with_quiet(located, segmenter)))
        renderer, checked = Renderer(), None
        for (frame, prediction, _), mask in executor.stream(segment, examined):
            if isinstance(prediction, str):
                yield Separation(
                    frame, mask, frame.planes if backgrounds else None, None, prediction
                )
                continue
            if options.min_area is None and options.roi is None and prediction.model is not checked:
                checked = prediction.model
                if misses_particles(mask, prediction):
                    warn(PARTICLES_REMOVED)
            yield Separation(frame, mask, renderer.render(prediction) if backgrounds else None)


def _with_quiet(
    frames: Iterator[Located], segmenter: Segmenter
) -> Iterator[tuple[Located, Prediction | None]]:
    """Pair each frame with a recent frame's prediction, if that still explains every pixel.

    Most of an archive is quiet, and such a frame then needs no fit of its light.
    """
    recent: Prediction | None = None
    for located in frames:
        frame, picture, placement = located
        if isinstance(placement, str) or placement.motion is not None:
            recent = None
        elif frame.index % QUIET_RUN == 0:
            recent = placement.model.predict(frame, picture)
        elif recent and recent.model is not placement.model:
            recent = None
        if recent and not segmenter.is_quiet(picture, recent):
            recent = None
        yield located, recent


def _with_neighbours(
    frames: Iterator[_Examined],
) -> Iterator[tuple[_Examined, list[Candidates | None]]]:
    """Pair each frame with the candidates of the frames before and after it."""
    before: list[Candidates | None] = []
    current = next(frames)
    for following in frames:
        yield current, [*before, following.candidates]
        before, current = [current.candidates], following
    yield current, before


@dataclass(frozen=True)
class _Stoppable:
    """A source whose passes end with the executor, even while they want no frame."""

    source: FrameSource
    executor: Executor

    @property
    def layout(self) -> PixelLayout:
        return self.source.layout

    def frames(self, wanted: Callable[[int, float], bool] | None = None) -> Iterator[Frame]:
        def checked(index: int, time: float) -> bool:
            self.executor.check()
            return wanted is None or wanted(index, time)

        return self.source.frames(checked)
