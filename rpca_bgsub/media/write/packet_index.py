"""Which packets of a file hold which frames, so that a span can be copied without decoding it."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from fractions import Fraction
from functools import lru_cache
from itertools import dropwhile, islice
from pathlib import Path

import av
import numpy as np
from numpy.typing import NDArray

from rpca_bgsub.errors import ClipError
from rpca_bgsub.media.read.container import VideoFile, open_video
from rpca_bgsub.media.read.opening import open_clip
from rpca_bgsub.media.write.mp4 import can_copy

ROUNDING = 1e-6  # seconds
_SEEK_MARGIN = 2.0  # seconds; sound and reordered frames are stored a little apart from their time
_PACKET = np.dtype(
    [("stamp", float), ("position", np.int64), ("is_key", bool), ("is_hidden", bool)]
)


@dataclass(frozen=True)
class PacketIndex:
    """A file's video packets, in the order stored."""

    packets: NDArray[np.void]
    times: NDArray[np.float64]  # on the reader's clock; below 0 for those that it does not show
    rate: Fraction
    parameters: tuple[object, ...] | None  # equal if packets can share a file; None: no copying

    @property
    def step(self) -> float:
        return float(1 / self.rate)

    def shown(self, start: float, end: float) -> NDArray[np.intp]:
        return np.flatnonzero((self.times >= start - ROUNDING) & (self.times < end - ROUNDING))

    def needed(self, shown: NDArray[np.intp]) -> NDArray[np.intp]:
        """The packets that decode those, from the keyframe before them."""
        keys = np.flatnonzero(self.packets["is_key"] & (self.times <= self.times[shown].min()))
        span = np.arange(keys[-1], shown[-1] + 1)
        # In an open group, frames shown before the keyframe need the group before it.
        return span[self.times[span] >= self.times[keys[-1]]]

    def read(self, file: VideoFile, serials: NDArray[np.intp]) -> Iterator[av.Packet]:
        first = self.packets[serials[0]]
        if skip_to(file, first["stamp"]):
            packets: Iterator[av.Packet] = dropwhile(
                lambda packet: packet.pos != first["position"], file.packets()
            )
        else:
            packets = islice(file.packets(), serials[0], None)
        for skipped in np.diff(serials, prepend=serials[0] - 1) - 1:
            if (packet := next(islice(packets, skipped, None), None)) is None:
                raise ClipError("the file changed while it was read; run again once it is whole")
            yield packet


def skip_to(file: VideoFile, stamp: float) -> bool:
    """Seek to somewhere before a timestamp, if the file has an index and it is worth it."""
    first = file.seconds(file.stream.start_time) or 0
    if file.kind in ("mov", "matroska") and stamp - _SEEK_MARGIN > first:
        with suppress(av.FFmpegError):
            file.container.seek(round((stamp - _SEEK_MARGIN) * av.time_base))
            return True
    return False


def packet_index(path: Path, fps: float | None) -> PacketIndex:
    """Index a video file. The last few are remembered, as one file may hold many events."""
    status = path.stat()
    return _packet_index(path.absolute(), fps, status.st_size, status.st_mtime_ns)


@lru_cache(maxsize=4)
def _packet_index(path: Path, fps: float | None, *version: int) -> PacketIndex:
    clip = open_clip(path, fps=fps)
    with open_video(path, threads=1) as file:
        decoder, reorders = file.decoder, file.decoder.has_b_frames
        parameters = (decoder.name, decoder.extradata, clip.layout, clip.pixel_aspect)
        copies = can_copy(file.stream) and not (reorders and file.kind == "avi")
        rows = (
            (
                np.nan if p.pts is None else file.seconds(p.pts),
                p.pos or -1,
                p.is_keyframe,
                p.is_discard,
            )
            for p in file.packets()
        )
        packets = np.fromiter(rows if copies else (), _PACKET)
    stamps, is_key = packets["stamp"], packets["is_key"]
    uncopied = PacketIndex(packets, stamps, clip.rate, None)
    if not is_key.any() or (reorders and np.isnan(stamps).any()):
        return uncopied

    # The reader mends timestamps, so its times are taken, frame for frame.
    frame_times = [offer.time for offer in clip.offers()]
    order = np.lexsort((stamps, is_key.cumsum())) if reorders else np.arange(len(packets))
    order = order[np.argmax(is_key[order]) :]
    hidden = packets["is_hidden"][order]
    if (~hidden).sum() != len(frame_times):  # fields stored apart, or frames lost to damage
        return uncopied
    times = np.full(len(packets), -np.inf)
    times[order[~hidden]] = frame_times
    before = order[: np.argmin(hidden)]  # an edit list hides these, but later frames need them
    times[before] = np.arange(-len(before), 0) / float(clip.rate)
    return PacketIndex(packets, times, clip.rate, parameters)
