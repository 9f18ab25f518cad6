"""Footage made of arrays: a folder of images, a TIFF stack or an array of frames."""

import os
import re
from abc import abstractmethod
from collections import Counter
from collections.abc import Callable, Generator, Iterator, Sequence, Sized
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, nullcontext
from fractions import Fraction
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from rpca_bgsub.errors import ClipError
from rpca_bgsub.frames import PixelLayout, Planes
from rpca_bgsub.media.file_kinds import image_files
from rpca_bgsub.media.images import Image, read_image
from rpca_bgsub.media.read import faults
from rpca_bgsub.media.read.clock import timed
from rpca_bgsub.media.read.faults import FaultLog
from rpca_bgsub.media.read.footage import Footage, Slot, check_size

ImageLoader = Callable[[int], Image | None]

_SAMPLES = 5  # images that vote on the layout, so that a stray first one does not set it
_MOST_THREADS = 4  # that decode a folder's images; each holds one
_TWIN_SHARE = 0.25  # of a folder; two whole series give a half, a few edited copies far less
# How microscopes number channels, slices and stage positions in names, as in `t001_c2`.
_PLANE_LABEL = re.compile(r"(?i)(?<![a-z])(?:c|ch|channel|w|z|pos|position|xy)\d+")
_TOP = 65535  # the highest 16-bit value
_WHITE = {"bool": 1, "uint8": 255, "uint16": _TOP}  # the types that have a scale of their own


class StillFootage(Footage):
    """Numbered images. Values of other types than 8 or 16 bits become 16-bit."""

    count: int
    stamps: Sequence[float] = ()  # each image's own time in seconds; if empty, the rate is steady

    def __init__(self, count: int) -> None:
        super().__init__()
        self.count = count
        with self.open() as load:
            self._form = self._usual_form(load)
            height, width, channels, dtype = self._form
            check_size(width, height)
            self._offset, self._gain = 0.0, 1.0
            bits = 8 * dtype.itemsize if dtype.name in _WHITE else self._choose_scale(load)
        self.layout = PixelLayout(width, height, "rgb" if channels == 3 else "grey", bits)

    @abstractmethod
    def open(self) -> AbstractContextManager[ImageLoader]:
        """Start reading. The loader gives None for an image that cannot be decoded."""

    def name(self, index: int) -> str:
        """What a warning calls an image, where that says more than its time."""
        return ""

    def _usual_form(self, load: ImageLoader) -> tuple[int, int, int, np.dtype[Any]]:
        sampled = np.unique(np.linspace(0, self.count - 1, min(self.count, _SAMPLES), dtype=int))
        forms = Counter(_form_of(image) for i in sampled if (image := load(int(i))) is not None)
        if forms:
            height, width, _, dtype = forms.most_common(1)[0][0]
            # Cameras that turn to grey at night still have a colour clip.
            return height, width, max(form[2] for form in forms), dtype
        for index in range(self.count):
            if (image := load(index)) is not None:
                return _form_of(image)
        raise ClipError("no image can be decoded; check that the files were copied whole")

    def _choose_scale(self, load: ImageLoader) -> int:
        """Choose the one linear map that holds every frame's values, and return its bits."""
        low, high, whole = np.inf, -np.inf, True
        for index in range(self.count):
            image = load(index)
            if image is not None and (values := image[np.isfinite(image)]).size:
                low, high = min(low, float(values.min())), max(high, float(values.max()))
                whole = whole and bool((values == values.round()).all())
        if low > high:
            raise ClipError("every value is NaN or infinite; export the frames again")
        if whole and low >= 0 and 1 < high <= _TOP:
            return 8 if high <= 255 else 16
        if low >= 0 and high <= 1 and high - low > 1 / 256:
            self._gain = _TOP
            return 16
        self._offset = low
        if high > low and not (whole and high - low <= _TOP):
            self._gain = _TOP / (high - low)
        self.warnings.append(
            f"the values run from {low:g} to {high:g}, so the results hold them in 16 bits "
            f"as (value - {low:g}) * {self._gain:g}"
        )
        return 16

    def slots(self, log: FaultLog) -> Generator[Slot, None, None]:
        with self.open() as load:
            yield from self._slots(log, load)

    def _slots(self, log: FaultLog, load: ImageLoader) -> Generator[Slot, None, None]:
        def planes_at(index: int, time: float) -> Planes | None:
            image = load(index)
            if image is None:
                log.add(faults.LOST, time, self.name(index))
                return None
            if _form_of(image) != self._form:
                log.add(faults.CONVERTED, time, self.name(index))
            return self._planes(image)

        times = ((float(index / self.rate), False, index) for index in range(self.count))
        stamped = ((stamp, index) for index, stamp in enumerate(self.stamps))
        for time, after_gap, index in (
            timed(stamped, float(1 / self.rate), log) if self.stamps else times
        ):
            yield Slot(time, partial(planes_at, index, time), after_gap)

    def _planes(self, image: Image) -> Planes:
        layout = self.layout
        height, width, channels, dtype = _form_of(image)
        image = np.atleast_3d(image)[..., :channels]
        if image.dtype != layout.dtype:
            top = 2**layout.bits - 1
            # An 8-bit image among 16-bit ones, or the reverse, keeps its brightness.
            white = _WHITE.get(dtype.name)
            values = np.subtract(image, 0 if white else self._offset, dtype=np.float64)
            values *= top / white if white else self._gain
            np.fmin(np.fmax(values, 0, out=values), top, out=values)  # NaN becomes 0
            image = np.rint(values, out=values).astype(layout.dtype)
        if (width, height) != (layout.width, layout.height):
            image = cv2.resize(image, (layout.width, layout.height), interpolation=cv2.INTER_AREA)
        if channels > len(layout.shapes):
            image = cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)
        planes = tuple(cv2.split(np.ascontiguousarray(image)))
        return planes * (len(layout.shapes) // len(planes))


def _form_of(image: Image) -> tuple[int, int, int, np.dtype[Any]]:
    """Rows, columns, channels other than alpha, and type."""
    channels = 3 if image.ndim == 3 and image.shape[2] >= 3 else 1
    return image.shape[0], image.shape[1], channels, image.dtype.newbyteorder("=")


def _are_twins(stem: str, following: str) -> bool:
    """Whether two names are of one moment: a picture and its thumbnail, mask or other format."""
    return (
        bool(re.search(r"\d", stem))
        and following.startswith(stem)
        and not re.search(r"\d", following[len(stem) :])
    )


def _check_one_series(files: list[Path]) -> None:
    """Refuse a folder that holds several images of each moment."""
    twins = [(a, b) for a, b in pairwise(files) if _are_twins(a.stem, b.stem)]
    first_of_moment: dict[str, Path] = {}
    for file in files:
        if _PLANE_LABEL.search(file.stem):
            first = first_of_moment.setdefault(_PLANE_LABEL.sub("", file.name), file)
            twins += [(first, file)] if first != file else []
    # Slices of one moment are frames, as they are in a stack.
    if len(twins) > max(1, _TWIN_SHARE * len(files)) and len(first_of_moment) != 1:
        one, other = twins[0]
        raise ClipError(
            f"the folder interleaves two series, as in {one.name} and {other.name}; "
            "give each a folder of its own"
        )


class FolderFootage(StillFootage):
    def __init__(self, folder: Path, fps: Fraction | None, threads: int) -> None:
        self._files, self._threads = image_files(folder), min(threads, _MOST_THREADS)
        if not self._files:
            raise ClipError("the folder holds no images; for a folder of videos, use separate_all")
        _check_one_series(self._files)
        super().__init__(len(self._files))
        self.choose_rate(fps, None)

    @contextmanager
    def open(self) -> Iterator[ImageLoader]:
        yield lambda index: read_image(self._files[index])

    def every_slot(self, log: FaultLog) -> Generator[Slot, None, None]:
        decoding: dict[int, Future[Image | None]] = {}

        def load(index: int) -> Image | None:
            for later in set(range(index, self.count)[: 1 + self._threads]) - decoding.keys():
                decoding[later] = pool.submit(read_image, self._files[later])
            return decoding.pop(index).result()

        with ThreadPoolExecutor(self._threads, "decode") as pool:
            yield from self._slots(log, load)

    def name(self, index: int) -> str:
        return self._files[index].name


class ArrayFootage(StillFootage):
    def __init__(self, frames: Any, fps: Fraction) -> None:
        self._frames = frames
        if not isinstance(frames, Sized):
            raise ClipError("the frames are read twice, so give an array, a list or a path")
        count = len(frames) if getattr(frames, "ndim", 1) else 0
        first = np.asarray(self._frames[0] if count else ())
        if count and isinstance(self._frames[0], str | os.PathLike):
            raise ClipError(
                "a list of paths is not a clip; give the images' folder, or one video at a time"
            )
        if first.ndim == 2 and first.shape[1] in (3, 4) and min(count, len(first)) > 4:
            raise ClipError(
                f"an array of shape {(count, *first.shape)} is one colour frame, and a background "
                "needs several; give them as (frames, height, width, 3)"
            )
        is_image = first.ndim == 2 or (first.ndim == 3 and first.shape[2] <= 4)
        if not (is_image and first.size and first.dtype.kind in "buif"):
            raise ClipError(
                "an array of frames must hold real numbers, in the shape (frames, height, width) "
                f"or (frames, height, width, 3), not {first.dtype} in {(count, *first.shape)}"
            )
        super().__init__(count)
        self.rate = fps

    def open(self) -> AbstractContextManager[ImageLoader]:
        return nullcontext(lambda index: np.asarray(self._frames[index]))
