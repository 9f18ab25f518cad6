"""A span of a recording as one MP4 with its sound, across the borders of its files."""

import heapq
import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, suppress
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple, cast

import av
import numpy as np
from numpy.typing import NDArray

from rpca_bgsub.errors import ClipError
from rpca_bgsub.media.file_kinds import TIFF_EXTENSIONS
from rpca_bgsub.media.read.container import VideoFile, open_video
from rpca_bgsub.media.read.opening import open_clip
from rpca_bgsub.media.write.encoders import H264File
from rpca_bgsub.media.write.mp4 import Mp4File
from rpca_bgsub.media.write.packet_index import ROUNDING, PacketIndex, packet_index, skip_to

_SAME_RATE = 0.01  # relative; if --fps changes the speed by more, the sound no longer fits

Write = tuple[float, Callable[[], None]]  # a packet's time, and the call that adds it to the file


class Part(NamedTuple):
    """The frames of one input from `start` up to `end`, in seconds from its first frame."""

    path: Path
    start: float = 0.0
    end: float = math.inf


class _Placed(NamedTuple):
    """Where a part lies in the excerpt, in seconds."""

    path: Path
    begin: float
    end: float
    stamp: float  # the input's own timestamp at `begin`


class _Run(NamedTuple):
    """Packets that are copied, and their times in the excerpt."""

    source: PacketIndex
    serials: NDArray[np.intp]
    times: NDArray[np.float64]
    place: _Placed


def write_excerpt(parts: Sequence[Part], target: Path, *, fps: float | None = None) -> None:
    """Write consecutive parts of inputs as one playable MP4.

    Video is copied if players take its codec and all parts have the same parameters. The copy
    holds the frames from the keyframe before, and tells players to begin at the first part's
    `start`. Any other video, and images, are encoded as H.264.

    Parameters
    ----------
    parts
        Videos, TIFF stacks or folders of images. A part that holds no frame is passed over.
    target
        The file to write.
    fps
        The rate that the inputs were read with, if it was not their own.

    Raises
    ------
    ClipError
        If an input cannot be read, or no part holds a frame.
    OSError
        If the file cannot be written.

    Examples
    --------
    >>> write_excerpt([Part(Path("corridor.mp4"), 1, 2)], Path("second.mp4"))
    """
    with ExitStack() as stack:
        if runs := _plan_copy(parts, fps):
            places = [run.place for run in runs]
        else:
            encoded = Path(stack.enter_context(TemporaryDirectory(dir=target.parent)), "video.mp4")
            places = _encode(parts, encoded, fps)
            runs = _plan_copy([Part(encoded)], None)
        places = [place for place in places if _is_video(place.path)]
        forms = {place: form for place in places if (form := _sound_form(place.path, fps))}
        video = stack.enter_context(open_video(runs[0].place.path, threads=1)).stream
        sound = None
        if forms:
            sound = _sound_of(stack.enter_context(open_video(next(iter(forms)).path, threads=1)))
        is_mixed = len(set(forms.values())) > 1 or len(forms) < len(places)
        with Mp4File(target, video, sound, rate=runs[0].source.rate, mixed_sound=is_mixed) as file:
            writes = _video_writes(runs, file), _sound_writes(list(forms), file)
            for _, write in heapq.merge(*writes, key=lambda write: write[0]):
                write()


def _is_video(path: Path) -> bool:
    return path.is_file() and path.suffix.lower() not in TIFF_EXTENSIONS


def _plan_copy(parts: Sequence[Part], fps: float | None) -> list[_Run]:
    """The packets of each part, or none if any part cannot be copied."""
    runs: list[_Run] = []
    for path, start, end in parts:
        if not _is_video(path) or (index := packet_index(path, fps)).parameters is None:
            return []
        if not len(shown := index.shown(start, end)):
            continue
        if runs and index.parameters != runs[0].source.parameters:
            return []
        serials = index.needed(shown)
        # Only at the beginning of a file can the frames since the keyframe be hidden.
        visible = serials if runs else shown
        first = visible[index.times[visible].argmin()]
        begin = runs[-1].place.end if runs else 0.0
        times = index.times[serials] - index.times[first] + begin
        place = _Placed(path, begin, times.max() + index.step, index.packets["stamp"][first])
        runs.append(_Run(index, serials, times, place))
    return runs


def _encode(parts: Sequence[Part], target: Path, fps: float | None) -> list[_Placed]:
    places: list[_Placed] = []
    with ExitStack() as stack:
        file = None
        for path, start, end in parts:
            clip = open_clip(path, fps=fps, end=end)
            begin, first = places[-1].end if places else 0.0, None
            for _, time, load, _ in clip.offers():
                if time < start - ROUNDING or not (planes := load()):
                    continue
                file = file or stack.enter_context(closing(H264File(target, clip)))
                first = time if first is None else first
                file.write_from(clip, planes, last := begin + time - first)
            if first is not None:
                stamp = _first_stamp(path) + first
                places.append(_Placed(path, begin, last + float(1 / clip.rate), stamp))
    if not places:
        raise ClipError("there is no frame in that span; give times within the input")
    return places


def _first_stamp(path: Path) -> float:
    if not _is_video(path):
        return 0.0
    with open_video(path, threads=1) as file:
        return file.seconds(file.stream.start_time) or 0.0


def _video_writes(runs: list[_Run], output: Mp4File) -> Iterator[Write]:
    # Packets are decoded in the order stored, early enough for each to be shown in time.
    delay = max((np.sort(run.times) - run.times).max() for run in runs)
    for index, serials, times, place in runs:
        with open_video(place.path, threads=1) as file:
            packets = index.read(file, serials)
            for packet, pts, dts in zip(packets, times, np.sort(times) - delay, strict=True):
                yield dts, partial(output.write_video, packet, pts, dts, index.step)


def _sound_of(file: VideoFile) -> av.AudioStream | None:
    decodable = (stream for stream in file.container.streams.audio if stream.codec_context)
    return next((stream for stream in decodable if stream.codec_context.sample_rate), None)


def _sound_form(path: Path, fps: float | None) -> tuple[object, ...] | None:
    """What must be equal for the sound of two inputs to share a track; None if there is none."""
    with open_video(path, threads=1) as file:
        sound, rate = _sound_of(file), float(file.stream.guessed_rate or 0)
        if sound is None or (fps and not math.isclose(fps, rate, rel_tol=_SAME_RATE)):
            return None
        decoder = sound.codec_context
        return decoder.name, decoder.sample_rate, decoder.channels, decoder.extradata


def _sound_writes(places: list[_Placed], output: Mp4File) -> Iterator[Write]:
    for path, begin, end, stamp in places:
        # The video goes on without sound from where that is damaged.
        with open_video(path, threads=1) as file, suppress(av.FFmpegError, IndexError):
            skip_to(file, stamp)
            for packet in file.container.demux(cast(av.AudioStream, _sound_of(file))):
                if packet.pts is None:
                    continue
                unit = float(packet.time_base)
                time = packet.pts * unit + begin - stamp
                if time >= end:
                    break
                if time + (packet.duration or 1) * unit > begin:
                    yield time, partial(output.write, packet, begin - stamp)
