"""The default way of separating: a scout fits models ahead, and workers apply them to frames."""

from collections.abc import Callable, Generator, Iterator
from dataclasses import dataclass, replace
from itertools import islice

from rpca_bgsub.frames import ChunkRecord, Frame, FrameSource, Mask, PixelLayout, Separation
from rpca_bgsub.scene.chunks import Chunk, chunks_of
from rpca_bgsub.scene.masks import find_mask
from rpca_bgsub.scene.model import Model, View
from rpca_bgsub.scene.options import SceneOptions
from rpca_bgsub.scene.outline import full_mask
from rpca_bgsub.scene.painting import Painter
from rpca_bgsub.scene.plan import Plan
from rpca_bgsub.scene.scale import Scale
from rpca_bgsub.scene.scout import windows
from rpca_bgsub.scene.threads import Crew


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

    def separate(job: tuple[Model, Frame]) -> tuple[Frame, Mask, Model, View]:
        model, frame = job
        view = model.view(frame, options.sensitivity)
        mask = find_mask(view.picture, view.background, model.noise, options.sensitivity)
        mask = full_mask(mask, frame, model, view, options.min_area, options.sensitivity)
        if options.roi is not None:
            mask *= options.roi
        return frame, mask, model, view

    with Crew(min(threads, plan.batches)) as crew:
        scouted = windows(_Stoppable(source, crew), scale, options.hold, plan.capacity)
        fitted = (c for window in scouted for c in chunks_of(window, scale, options, crew, warn))
        chunks = crew.ahead(fitted, 1)
        batches = crew.ahead(_batched(source.frames(), plan.batch), plan.batches, plan.head_start)
        jobs = _with_models(batches, chunks, on_chunk)
        painter = Painter()
        for done in crew.stream(lambda batch: [*map(separate, batch)], jobs, plan.batches):
            for frame, mask, model, view in done:
                background = painter.paint(model, view) if backgrounds else None
                yield Separation(frame, mask, background)


def _batched(frames: Iterator[Frame], size: int) -> Iterator[list[Frame]]:
    while batch := list(islice(frames, size)):
        yield batch


def _with_models(
    batches: Iterator[list[Frame]], chunks: Iterator[Chunk], on_chunk: Callable[[ChunkRecord], None]
) -> Iterator[list[tuple[Model, Frame]]]:
    """Pair each frame with its chunk's model, and report each chunk when it ends."""
    chunk = next(chunks)
    first = last = -1
    for batch in batches:
        jobs = []
        for frame in batch:
            while not chunk.serves(frame):
                if first >= 0:
                    on_chunk(replace(chunk.record, first_frame=first, last_frame=last))
                chunk, first = next(chunks), -1
            first, last = frame.index if first < 0 else first, frame.index
            jobs.append((chunk.model, frame))
        yield jobs
    on_chunk(replace(chunk.record, first_frame=first, last_frame=last))


@dataclass(frozen=True)
class _Stoppable:
    """A source whose passes end with the crew, even while they want no frame."""

    source: FrameSource
    crew: Crew

    @property
    def layout(self) -> PixelLayout:
        return self.source.layout

    def frames(self, wanted: Callable[[int, float], bool] | None = None) -> Iterator[Frame]:
        def checked(index: int, time: float) -> bool:
            self.crew.check()
            return wanted is None or wanted(index, time)

        return self.source.frames(checked)
