"""Video files, read with PyAV."""

from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import ExitStack
from fractions import Fraction
from functools import partial
from itertools import chain, dropwhile
from pathlib import Path
from typing import Any

import av

from rpca_bgsub.errors import ClipError
from rpca_bgsub.frames import Planes
from rpca_bgsub.media.read import faults
from rpca_bgsub.media.read.clock import timed
from rpca_bgsub.media.read.container import VideoFile, open_video
from rpca_bgsub.media.read.decoding import Decoded, FrameFetcher, every_frame, list_frames
from rpca_bgsub.media.read.faults import FaultLog
from rpca_bgsub.media.read.footage import SIZE_LIMIT, Footage, Slot, check_size, rate_of
from rpca_bgsub.media.read.planes import Orientation, PlaneReader, colour_of, layout_of
from rpca_bgsub.media.read.stated_times import has_no_rate, ser_stamps

_NO_TIMESTAMPS = 0x80  # AVFMT_NOTIMESTAMPS
_PROBED_FRAMES = 8  # enough to show whether timestamps follow the reordering of B-frames
_FRAME_THREADS = 6  # each often waits for the frame before, so even two cores need this many
_FEWEST_THREADED_PIXELS = 500_000  # smaller frames decode faster than threads can hand them over
_MOST_THREADED_PIXELS = 3 * 3840 * 2160  # in all threads, which bounds their memory
_FASTEST_BARE_RATE = 1000  # frames a second; a bare stream that says more means its clock
# With the intra-only codecs, those that store one progressive frame in each packet.
_FRAME_A_PACKET = {"h264", "hevc", "libdav1d", "vp9", "ffv1", "png"}
_UNINDEXED = {"mpegts", "mpeg", "dhav", "flv"}  # their lost frames leave only a hole in time


class VideoFootage(Footage):
    """The main video stream of a file, described by its first frame that can be decoded."""

    def __init__(self, path: Path, fps: Fraction | None, threads: int) -> None:
        super().__init__()
        self._open, self._threads = partial(open_video, path, threads), threads
        with self._open() as file:
            first = self._probe(file)
            self._describe_picture(file, first)
            self._describe_timing(file, path, fps)
            self._codec = file.decoder.name

    def _probe(self, file: VideoFile) -> av.VideoFrame:
        """Decode the first few frames, to learn whether packets can stand for frames."""
        first, stamps, shown = None, [], []
        reorders, starts_clean = file.decoder.has_b_frames, True
        for serial, packet in enumerate(chain(file.packets(), [None])):
            if packet is not None:
                stamps.append(packet.pts)
                packet.pts = serial
            for frame in file.decode(packet):
                first = first or frame
                shown.append(frame.pts or 0)
            if packet is not None and serial == 0:
                starts_clean = packet.is_keyframe and not packet.is_corrupt
            if len(shown) >= (_PROBED_FRAMES if reorders else 1):
                break
        if first is None:
            check_size(file.decoder.width, file.decoder.height)
            raise ClipError(
                "no frame can be decoded; check that the file is whole and not encrypted, "
                f"and that its frames are not too large {SIZE_LIMIT}"
            )
        if not starts_clean and shown[0] > 0:
            self.warnings.append(
                f"the first {shown[0]} frames have no whole keyframe before them and are left out"
            )
        known = [stamp for serial in shown if (stamp := stamps[serial]) is not None]
        self._first_serial = shown[0]
        # AVI, and bare streams copied into a container, stamp B-frames in the order stored.
        self._by_dts = reorders and (file.kind == "avi" or known != sorted(known))
        in_order = not reorders or (
            file.kind in ("mov", "matroska") and not self._by_dts and shown != sorted(shown)
        )
        self.can_skip = file.decoder.codec.intra_only or (
            file.decoder.name in _FRAME_A_PACKET and in_order and not first.interlaced_frame
        )
        return first

    def _describe_picture(self, file: VideoFile, first: av.VideoFrame) -> None:
        check_size(first.width, first.height)
        self._stored = layout_of(first)
        self.orientation = Orientation.of(first)
        self.layout = self.orientation.turn_layout(self._stored)
        self.colour = colour_of(first)
        aspect = _fraction(file.stream.sample_aspect_ratio) or Fraction(1)
        self.pixel_aspect = 1 / aspect if self.orientation.transposed else aspect
        if first.interlaced_frame:
            self.warnings.append(
                "the video is interlaced, so moving edges may look combed; "
                "deinterlace it first for clean outlines"
            )

    def _describe_timing(self, file: VideoFile, path: Path, fps: Fraction | None) -> None:
        bare = file.container.format.flags & _NO_TIMESTAMPS
        self._stamps = ser_stamps(path) if file.kind == "ser" else []
        if has_no_rate(path, file.kind):
            stated = rate_of(self._stamps)
            self._has_clock = bool(stated) and fps is None
        elif bare or file.kind.endswith("_pipe"):
            stated = _fraction(file.decoder.framerate)
            stated = stated if stated and stated < _FASTEST_BARE_RATE else None
            self._has_clock = False
        else:
            stated = _fraction(file.stream.guessed_rate or file.stream.average_rate)
            self._has_clock = fps is None
        self.choose_rate(fps, stated)
        self._is_unindexed = file.kind in _UNINDEXED
        counted = file.stream.frames if file.kind in ("mov", "ser") else 0
        self.count = counted or round((file.length or 0) * (stated or 0)) or None

    def every_slot(self, log: FaultLog) -> Generator[Slot, None, None]:
        pixels = self.layout.width * self.layout.height
        if self._threads == 1 or pixels < _FEWEST_THREADED_PIXELS:
            return self.slots(log)
        return self.slots(log, min(_FRAME_THREADS, _MOST_THREADED_PIXELS // pixels))

    def slots(self, log: FaultLog, frame_threads: int = 1) -> Generator[Slot, None, None]:
        # H.264's decoder paints over damage. The others leave what the buffer last held, so their
        # buffers go straight back: otherwise the pixels would depend on the timing of threads.
        copy = self._codec != "h264"
        reader = PlaneReader(self._stored, self.colour.matrix, self.orientation, copy)

        def load(decode: Callable[[Any], Decoded], item: Any, time: float) -> Planes | None:
            frame, damaged = decode(item)
            if frame is None:
                log.add(faults.LOST, time)
                return None
            if damaged:
                log.add(faults.DAMAGED, time)
            if layout_of(frame) != self._stored:
                log.add(faults.CONVERTED, time)
            return reader.read(frame)

        with ExitStack() as stack:
            file = stack.enter_context(self._open())
            stamped: Iterable[tuple[float | None, Any]]
            decode: Callable[[Any], Decoded]
            if self.can_skip:
                listed = list_frames(file)
                stamped = dropwhile(lambda pair: pair[1].place.serial != self._first_serial, listed)
                decode = stack.enter_context(FrameFetcher(self._open, frame_threads)).fetch
            else:
                stamped, decode = every_frame(file, self._by_dts), Decoded._make
            time = 0.0
            for time, after_gap, item in self._timed(stamped, log):
                depth = item.depth if self.can_skip else 0
                yield Slot(time, partial(load, decode, item, time), after_gap, depth)
            if file.is_cut_short:
                # An AVI's frames have no times of their own, so those after a hole move up.
                fault = "has lost frames or is" if file.kind == "avi" else "is"
                promise = f"its header promises {file.length:.2f} s"
                log.add(f"the file {fault} cut short ({promise}), and ends", time)

    def _timed(
        self, stamped: Iterable[tuple[float | None, Any]], log: FaultLog
    ) -> Iterator[tuple[float, bool, Any]]:
        if self._stamps:
            stamped = zip(self._stamps, (item for _, item in stamped), strict=False)
        if self._has_clock:
            return timed(stamped, float(1 / self.rate), log, holes_are_losses=self._is_unindexed)
        return ((float(index / self.rate), False, item) for index, (_, item) in enumerate(stamped))


def _fraction(ratio: Any) -> Fraction | None:
    return Fraction(ratio.numerator, ratio.denominator) if ratio else None
