"""The empty scene that `--background` names, in a clip's own planes."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rpca_bgsub.errors import ClipError
from rpca_bgsub.frames import Planes
from rpca_bgsub.media.clip import Clip
from rpca_bgsub.media.file_kinds import IMAGE_EXTENSIONS
from rpca_bgsub.media.images import read_image
from rpca_bgsub.media.pixels import from_image, to_image
from rpca_bgsub.media.read.opening import open_clip

_MEDIAN_OF = 7  # frames at least, which removes noise and whatever passes through


def read_plate(path: Path, clip: Clip) -> Planes:
    """An image, or the median of frames spread over a clip."""
    try:
        is_image = path.suffix.lower() in IMAGE_EXTENSIONS
        image = read_image(path) if is_image else _median_frame(open_clip(path))
    except ClipError as error:
        raise ClipError(f"--background {path}: {error}") from error
    if image is None:
        raise ClipError(f"--background {path} cannot be read; give a whole image or a clip")
    (height, width), layout = image.shape[:2], clip.layout
    if (width, height) != (layout.width, layout.height):
        raise ClipError(
            f"--background {path} is {width}x{height} but the frames are "
            f"{layout.width}x{layout.height}; give the empty scene at the clip's size"
        )
    return from_image(image, clip)


def _median_frame(clip: Clip) -> NDArray[Any] | None:
    kept: list[Planes] = []
    stride = 1
    for offer in clip.offers():
        if offer.frame % stride == 0 and (planes := offer.load()):
            kept.append(planes)
        if len(kept) > 2 * _MEDIAN_OF:  # headers lie about the length, so thin out on the way
            kept, stride = kept[::2], 2 * stride
    if not kept:
        return None
    middle = len(kept) // 2
    medians = (np.partition(planes, middle, axis=0)[middle] for planes in zip(*kept, strict=True))
    return to_image(tuple(medians), clip)
