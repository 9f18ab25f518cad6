"""One clip through the stages: read, separate, write. Importing this loads the heavy libraries."""

import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from numpy.typing import ArrayLike

from rpca_bgsub import __version__, media
from rpca_bgsub.config.settings import Settings
from rpca_bgsub.errors import ClipError
from rpca_bgsub.frames import ChunkRecord, FrameSource, Separation
from rpca_bgsub.media.wall_clock import wall_clock
from rpca_bgsub.objects.activity import BlindSpan, blind_warnings
from rpca_bgsub.objects.detections import FrameObjects
from rpca_bgsub.objects.events import EventFinder
from rpca_bgsub.outputs.fanout import needs_background, open_outputs
from rpca_bgsub.pipeline import budget
from rpca_bgsub.pipeline.order import Order
from rpca_bgsub.pipeline.separated_frame import SeparatedFrame
from rpca_bgsub.pipeline.separation import SceneOptions, separate_frames
from rpca_bgsub.runtime import compiled, machine, process
from rpca_bgsub.runtime.progress import Note, Progress, ProgressCallback
from rpca_bgsub.runtime.thread_pools import serial_blas, serial_opencv
from rpca_bgsub.store.report import Report, recorded_settings

_PROGRESS_SECONDS = 0.2  # between two progress events


class Stages:
    """The stages for clips like this one, whose memory budget is known to suffice."""

    def __init__(self, clip: media.Clip, settings: Settings, threads: int) -> None:
        self._threads = threads
        self._options = SceneOptions.of(settings, clip)
        self.budget = settings.memory or machine.default_budget()
        budget.check(clip.layout, self._options, settings, self.budget)
        self._chunks: list[ChunkRecord] = []
        self._warnings: list[str] = []
        self._first_frame = 0

    @contextmanager
    def separating(
        self, source: FrameSource, *, backgrounds: bool
    ) -> Iterator[Iterator[Separation]]:
        with serial_blas, serial_opencv:
            separations = separate_frames(
                source,
                self._options,
                memory=budget.scene_memory(source.layout, self._options, self.budget),
                threads=self._threads,
                backgrounds=backgrounds,
                on_chunk=self._record_chunk,
                warn=self._warnings.append,
            )
            with closing(separations):
                yield separations

    def begin_file(self, first_frame: int) -> None:
        """Forget what happened before this frame of a recording, and count frames from it."""
        self._first_frame = first_frame
        self._chunks = [chunk for chunk in self._chunks if chunk.last_frame >= first_frame]
        self._warnings.clear()

    def warnings(self, clip: media.Clip, blind: list[BlindSpan]) -> list[str]:
        """Complete once the clip's last frame has passed."""
        return list(dict.fromkeys([*clip.warnings, *self._warnings, *blind_warnings(blind)]))

    def chunks(self, last_frame: int) -> list[dict[str, Any]]:
        """The chunks up to a frame of the file, as the report has them."""
        records = []
        for chunk in self._chunks:
            first, last = (n - self._first_frame for n in (chunk.first_frame, chunk.last_frame))
            if first <= last_frame:
                own = replace(chunk, first_frame=max(0, first), last_frame=min(last, last_frame))
                record = {k: list(v) if isinstance(v, tuple) else v for k, v in asdict(own).items()}
                records.append(record | {"residual": (chunk.residuals or [0.0])[-1]})
        return records

    def _record_chunk(self, chunk: ChunkRecord) -> None:
        self._chunks.append(chunk)
        process.release_memory()


class ClipRun:
    """An opened clip that is taken alone."""

    def __init__(self, source: Path | ArrayLike, settings: Settings, threads: int) -> None:
        clock = settings.clock
        if settings.has_dates and not clock and isinstance(source, Path):
            clock = wall_clock(source).start
        start, end = settings.seconds_from(clock)
        if end is not None and end <= 0:
            raise ClipError(f"it begins at {clock}; give a later --end")
        span: dict[str, Any] = {"start": max(0, start), "end": end}
        if isinstance(source, Path):
            decoders = budget.decoder_threads(settings, threads)
            self._clip = media.open_clip(
                source, reader=settings.reader, fps=settings.fps, threads=decoders, **span
            )
        else:
            self._clip = media.array_clip(source, fps=settings.fps or 25, **span)
        self._stages = Stages(self._clip, settings, threads)
        self._blind: list[BlindSpan] = []

    @property
    def warnings(self) -> list[str]:
        """Complete once `frames` has ended."""
        return self._stages.warnings(self._clip, self._blind)

    def frames(self) -> Iterator[SeparatedFrame]:
        """Yield each frame's result, and write nothing."""
        interval = float(1 / self._clip.rate)
        timeline = EventFinder(lambda *_: None, longest_pause=0, shortest=0, interval=interval)
        with self._stages.separating(self._clip, backgrounds=True) as separations:
            for separation in separations:
                timeline.add(FrameObjects(separation))
                yield SeparatedFrame(separation, self._clip)
        timeline.finish()
        self._blind = timeline.blind

    def write(self, order: Order, on_progress: ProgressCallback) -> Report:
        backgrounds = needs_background(order.settings.outputs)
        with self._stages.separating(self._clip, backgrounds=backgrounds) as separations:
            return write_result(order, self._clip, separations, self._stages, on_progress)


def write_result(
    order: Order,
    clip: media.Clip,
    separations: Iterator[Separation],
    stages: Stages,
    on_progress: ProgressCallback,
) -> Report:
    """Write one file's outputs into the order's folder."""
    settings, job = order.settings, order.job
    source = replace(order.content.record(), width=clip.layout.width, height=clip.layout.height)
    own = wall_clock(job.path, metadata=not job.clock)
    clock = job.clock or own.start
    watch, next_progress, done = _Stopwatch(), 0.0, 0
    with (
        compiled.on_compiling(lambda text: on_progress(Note(text))),
        open_outputs(order.folder, clip, settings) as outputs,
    ):
        for done, separation in enumerate(separations, 1):
            watch.charge("separate")
            if done == 1:
                first_frame, start = separation.frame.index, separation.frame.time
            outputs.write(separation)
            if time.monotonic() >= next_progress:
                next_progress = time.monotonic() + _PROGRESS_SECONDS
                on_progress(Progress(done, clip.expected_frames))
            watch.charge("write")
        if not done:
            raise ClipError("it has no frame between --start and --end; give a longer range")
        # In a recording, a file without a usable frame is only a part of its blind time.
        activity = outputs.finish(may_be_blind=bool(job.place))
        watch.charge("write")
        doubts = [own.ambiguity] if own.ambiguity and not clock else []
        report = Report(
            version=__version__,
            input=source,
            settings=recorded_settings(
                replace(settings, outputs=order.all_outputs, memory=stages.budget)
            ),
            frames=activity.frames,
            start=start,
            first_frame=first_frame,
            fps=float(clip.rate),
            levels=list(clip.levels) if clip.levels else None,
            clock=clock.isoformat() if clock else None,
            camera=own.camera if job.camera is None else job.camera,
            recording=job.place,
            activity=activity,
            motion=outputs.motion,
            blind=outputs.blind,
            masks_checksum=outputs.masks_checksum,
            warnings=stages.warnings(clip, outputs.blind) + doubts,
            seconds=_rounded(watch.seconds),
            output_cpu_seconds=_rounded(outputs.cpu_seconds),
            chunks=stages.chunks(separation.frame.index),
        )
        outputs.add_report(report)
    return report


def _rounded(seconds: dict[str, float]) -> dict[str, float]:
    return {name: round(value, 3) for name, value in seconds.items()}


class _Stopwatch:
    def __init__(self) -> None:
        self.seconds: defaultdict[str, float] = defaultdict(float)
        self._last = time.perf_counter()

    def charge(self, stage: str) -> None:
        """Put the time since the last call down to `stage`."""
        last, self._last = self._last, time.perf_counter()
        self.seconds[stage] += self._last - last
