"""The outputs with a picture for each frame, as videos or as folders of numbered stills."""

import shutil
from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np

from rpca_bgsub import media
from rpca_bgsub.frames import Mask, Plane, Planes, Separation

_OUTLINE_RGB = (255, 214, 0)
_OUTLINE_YUV = (205, 21, 158)  # near enough the same yellow under every colour matrix
_LINES_PER_OUTLINE_PIXEL = 360  # so an outline is 1 pixel wide at 240 lines and 3 at 1080


class Video:
    def __init__(self, writer: media.VideoWriter, name: str, clip: media.Clip) -> None:
        self._writer, self._name, self._clip = writer, name, clip
        self._start: float | None = None

    def write(self, separation: Separation) -> None:
        if self._start is None:
            self._start = separation.frame.time
        time = separation.frame.time - self._start
        alpha = separation.mask if self._name == "cutout" else None
        self._writer.write(_PLANES[self._name](separation, self._clip), time, alpha=alpha)

    def finish(self) -> None:
        """The writer is closed by whoever opened it."""


class Stills:
    """Numbered from 1 as in the input; changedetection.net's tools need `bin000001.png`."""

    def __init__(self, folder: Path, name: str, clip: media.Clip, extension: str) -> None:
        folder.mkdir()
        self._folder, self._name, self._clip, self._extension = folder, name, clip, extension
        self._prefix = "bin" if name == "mask" else name
        self._previous: tuple[Planes | None, Path] | None = None

    def write(self, separation: Separation) -> None:
        path = self._folder / f"{self._prefix}{separation.frame.index + 1:06d}.{self._extension}"
        if self._previous and self._previous[0] is separation.background:
            shutil.copyfile(self._previous[1], path)
            return
        media.write_image(path, self._image(separation))
        if self._name == "background":
            self._previous = separation.background, path

    def finish(self) -> None:
        """Each still is whole once it is written."""

    def _image(self, separation: Separation) -> Plane:
        if self._name == "mask":
            return separation.mask
        if self._name == "residual":
            seen = media.to_image(separation.frame.planes, self._clip)
            behind = media.to_image(_background(separation, self._clip), self._clip)
            return np.subtract(seen, behind, dtype=np.float32)
        if self._name == "overlay":
            shown = np.array(media.to_display(separation.frame.planes, self._clip))
            return draw_outlines(shown, separation.mask)
        if self._name == "background":
            return media.to_image(_background(separation, self._clip), self._clip)
        if self._name == "foreground" and separation.foreground:
            return media.to_image(separation.foreground, self._clip)
        # Masking after the conversion keeps subsampled colour from bleeding over the edge.
        image = media.to_image(separation.frame.planes, self._clip)
        if self._name == "foreground":
            return cv2.copyTo(image, separation.mask)
        colours = [image] * 3 if image.ndim == 2 else [image]
        opacity = (separation.mask > 0) * image.dtype.type(np.iinfo(image.dtype).max)
        return np.dstack([*colours, opacity])


def draw_outlines(image: Plane, mask: Mask) -> Plane:
    """Outline the mask's objects on an 8-bit RGB image of the same size, in place."""
    cv2.drawContours(image, _contours(mask), -1, _OUTLINE_RGB, _thickness(mask))
    return image


def _contours(mask: Mask) -> list[Plane]:
    return list(cv2.findContours(mask, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0])


def _thickness(mask: Mask) -> int:
    return max(1, round(min(mask.shape) / _LINES_PER_OUTLINE_PIXEL))


def _overlay(separation: Separation, clip: media.Clip) -> Planes:
    return separation.frame.planes


def _background(separation: Separation, clip: media.Clip) -> Planes:
    assert separation.background
    return separation.background


def _foreground(separation: Separation, clip: media.Clip) -> Planes:
    planes, mask = separation.frame.planes, separation.mask
    return separation.foreground or media.masked(planes, mask, clip.layout)


def _cutout(separation: Separation, clip: media.Clip) -> Planes:
    return media.masked(separation.frame.planes, separation.mask, clip.layout)


_PLANES: dict[str, Callable[[Separation, media.Clip], Planes]] = {
    "background": _background,
    "foreground": _foreground,
    "mask": lambda separation, clip: (separation.mask,),
    "overlay": _overlay,
    "cutout": _cutout,
}
