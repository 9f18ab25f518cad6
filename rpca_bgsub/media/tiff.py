"""One page of a TIFF file as an upright grey or RGB image."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from tifffile import PHOTOMETRIC, TiffFile, TiffPage

from .footage import check_size


def read_first_page(path: Path) -> NDArray[Any]:
    with TiffFile(path) as tiff:
        return page_image(tiff.pages.first)


def page_image(page: TiffPage) -> NDArray[Any]:
    check_size(page.imagewidth, page.imagelength)
    image = page.asarray(maxworkers=1)
    if page.axes.startswith("S"):
        image = np.moveaxis(image, 0, -1)
    image = image.reshape(page.imagelength, page.imagewidth, page.samplesperpixel)
    # ImageJ stores its look-up table in these ways, but the values are what was measured.
    if not page.parent.is_imagej:
        if page.photometric == PHOTOMETRIC.PALETTE and page.colormap is not None:
            image = (page.colormap.T >> 8).astype(np.uint8)[image[..., 0]]
        elif page.photometric == PHOTOMETRIC.MINISWHITE and image.dtype.kind in "bu":
            image = ~image
    orientation = page.tags.valueof("Orientation", 1)
    if orientation >= 5:
        image = image.swapaxes(0, 1)
    rows = -1 if orientation in (3, 4, 7, 8) else 1
    columns = -1 if orientation in (2, 3, 6, 7) else 1
    return image[::rows, ::columns]
