"""Opens the outputs that were asked for, and hands each frame and event to all of them."""

import zlib
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from pkgutil import resolve_name

from rpca_bgsub import media
from rpca_bgsub.config.settings import Settings
from rpca_bgsub.frames import PixelLayout, Separation
from rpca_bgsub.objects.activity import Activity, BlindSpan, Motion
from rpca_bgsub.objects.detections import FrameObjects
from rpca_bgsub.objects.events import EventFinder
from rpca_bgsub.outputs.table import OUTPUTS, file_name, shortest_event
from rpca_bgsub.outputs.writer import Writer, WriterContext
from rpca_bgsub.outputs.writer_threads import WriterThreads, frames_held
from rpca_bgsub.store.report import Report


class Outputs:
    """The files of one result folder while they are written. Made by `open_outputs`."""

    def __init__(self, folder: Path, context: WriterContext) -> None:
        clip, settings = context.clip, context.settings
        self.masks_checksum = 0  # of each frame's number and area; tells one make from another
        self._files = context.files
        self._writers = {
            name: _writer_class(name)(folder / file_name(name, settings.format), context)
            for name in settings.outputs
        }
        self._threads = WriterThreads(self._writers, clip.layout)
        self._files.callback(self._threads.close)
        self._events = EventFinder(
            self._threads.add_event,
            longest_pause=settings.event_gap,
            shortest=shortest_event(settings.min_event, float(clip.rate)),
            interval=float(1 / clip.rate),
        )

    @property
    def cpu_seconds(self) -> dict[str, float]:
        return self._threads.cpu_seconds

    @property
    def blind(self) -> list[BlindSpan]:
        return self._events.blind

    @property
    def motion(self) -> list[Motion]:
        return self._events.motion

    def write(self, separation: Separation) -> None:
        objects = FrameObjects(separation)
        measures = b"%d %d " % (separation.frame.index, objects.area)
        self.masks_checksum = zlib.crc32(measures, self.masks_checksum)
        self._events.add(objects)
        self._threads.add_frame(objects)

    def finish(self, *, may_be_blind: bool = False) -> Activity:
        """Complete and close the files that need no report."""
        activity = self._events.finish(may_be_blind=may_be_blind)
        for name, writer in self._writers.items():
            if self._events.saw_nothing and OUTPUTS[name].needs_scene:
                self._writers[name] = Writer(writer.path, writer.context)
        self._threads.finish()
        self._files.close()
        return activity

    def add_report(self, report: Report) -> None:
        """Complete the other files. Call it after `finish`."""
        for writer in self._writers.values():
            writer.add_report(report)


@contextmanager
def open_outputs(folder: Path, clip: media.Clip, settings: Settings) -> Iterator[Outputs]:
    """Start the outputs in `folder`. Leaving before `finish` drops the queued frames."""
    with ExitStack() as files:
        yield Outputs(folder, WriterContext(clip, settings, files))


def needs_background(names: Sequence[str]) -> bool:
    return any(OUTPUTS[name].needs_background for name in names)


def outputs_memory(layout: PixelLayout, names: Sequence[str], format: str) -> int:
    """An upper bound on the bytes that the outputs hold."""
    separation = layout.width * layout.height + layout.frame_bytes * (1 + needs_background(names))
    queued = (frames_held(layout) + 2) * separation  # the event finder holds two more
    return queued + sum(_writer_class(name).memory(layout, format) for name in names)


def _writer_class(name: str) -> type[Writer]:
    return resolve_name(f"{__package__}.{OUTPUTS[name].writer}")
