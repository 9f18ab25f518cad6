"""Video files read through OpenCV, for frame numbers that agree with other OpenCV programs."""

import os
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path
from typing import cast

import cv2

from rpca_bgsub.errors import ClipError
from rpca_bgsub.frames import PixelLayout, Planes
from rpca_bgsub.media.read import faults
from rpca_bgsub.media.read.faults import FaultLog
from rpca_bgsub.media.read.footage import Footage, Slot
from rpca_bgsub.media.read.video import VideoFootage


class OpenCvFootage(Footage):
    """8-bit RGB frames, up to the first that `cv2.VideoCapture` fails on."""

    can_skip = False

    def __init__(self, path: Path, fps: Fraction | None) -> None:
        super().__init__()
        os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")  # damage has our own warnings
        # PyAV vets the file first: OpenCV would follow a playlist, and has no limit on size.
        self._header = header = VideoFootage(path, fps, threads=1)
        self._path = path
        self.warnings, self.rate, self.count = header.warnings, header.rate, header.count
        self.pixel_aspect = header.pixel_aspect
        with self._open() as capture:
            succeeded, image = capture.read()
        if not succeeded:
            raise ClipError("OpenCV cannot decode this video; use --reader pyav")
        stored = PixelLayout(image.shape[1], image.shape[0], "rgb")
        self.layout = header.orientation.turn_layout(stored)
        if header.layout.bits > 8:
            self.warnings.append(
                f"OpenCV cuts {header.layout.bits} bits to 8; use --reader pyav to keep them"
            )

    @contextmanager
    def _open(self) -> Iterator[cv2.VideoCapture]:
        with self._path.open("rb") as file:
            source = cast(cv2.IStreamReader, file)
            capture = cv2.VideoCapture(source, cv2.CAP_FFMPEG, [cv2.CAP_PROP_N_THREADS, 1])
            try:
                capture.set(cv2.CAP_PROP_ORIENTATION_AUTO, 0)  # it takes a mirror for a half turn
                yield capture
            finally:
                capture.release()

    def slots(self, log: FaultLog) -> Generator[Slot, None, None]:
        def load() -> Planes | None:
            succeeded, image = capture.retrieve()
            if not succeeded:
                log.add(faults.LOST, time)
                return None
            return tuple(map(self._header.orientation.turn, cv2.split(image)[::-1]))

        # OpenCV's own times are wrong on many files, so they come from the other reader.
        times = self._header.slots(log)
        with self._open() as capture:
            time = float(-1 / self.rate)
            while capture.grab():
                slot = next(times, None)
                time = slot.time if slot else time + float(1 / self.rate)
                yield Slot(time, load, bool(slot and slot.after_gap))
        if missed := sum(1 for _ in times):
            log.add(f"OpenCV misses the last {missed} frames (try --reader pyav), and stops", time)
