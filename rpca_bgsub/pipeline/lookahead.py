"""The default way of separating: models are fitted ahead, and worker threads apply them."""

from collections.abc import Callable, Generator, Iterator
from itertools import chain
from typing import NamedTuple

from rpca_bgsub.background.follower import Placement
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
    Separation,
    empty_mask,
)
from rpca_bgsub.pipeline.chunks import ChunkFitter, Located, locate_frames
from rpca_bgsub.pipeline.options import SceneOptions
from rpca_bgsub.pipeline.plan import Plan
from rpca_bgsub.pipeline.sampler import windows
from rpca_bgsub.runtime.executor import Executor, batched

LIGHT_RUN = 16  # frames that one fit of the light may serve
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
        (frame, seen, placement), prediction = job
        if isinstance(placement, str):
            return _Examined(frame, placement)
        prediction = prediction or placement.model.predict(frame, seen, placement.motion)
        return _Examined(frame, prediction, segmenter.candidates(prediction))

    def segment(job: tuple[_Examined, list[Candidates | None]]) -> tuple[_Examined, Mask]:
        examined, neighbours = job
        if isinstance(examined.prediction, str):
            return examined, empty_mask(source.layout.shapes[0])
        return examined, segmenter.mask(examined.prediction, examined.candidates, neighbours)

    with Executor(min(threads, plan.batches), plan.batch, plan.batches) as executor:
        sampled = windows(source, scale, options.hold, plan.capacity, executor, plan.readers)
        fitter = ChunkFitter(scale, segmenter, solver, executor, options.background)
        chunks = executor.ahead(map(fitter.fit, sampled), 1)
        reduced = ((frame, scale.reduce(frame.planes)) for frame in source.frames())
        batches = executor.ahead(batched(reduced, plan.batch), plan.batches)
        located = locate_frames(chain.from_iterable(batches), chunks, on_chunk)
        examined = _with_neighbours(executor.stream(examine, _with_light(located)))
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


def _with_light(frames: Iterator[Located]) -> Iterator[tuple[Located, Prediction | None]]:
    """Pair each frame with its background, unless it is blind or shaken.

    The light seldom changes from one frame to the next, so most frames share a recent one's.
    """
    recent: Prediction | None = None
    for located in frames:
        frame, seen, placement = located
        prediction = None
        if isinstance(placement, Placement) and placement.motion is None:
            if recent and frame.index % LIGHT_RUN:
                prediction = placement.model.repeat(recent, frame, seen)
            if not prediction:
                prediction = recent = placement.model.predict(frame, seen)
        yield located, prediction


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
