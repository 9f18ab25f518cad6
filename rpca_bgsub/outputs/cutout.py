"""The output `cutout`: the input's pixels, with the mask as their alpha channel."""

import cv2
import numpy as np

from rpca_bgsub import media
from rpca_bgsub.frames import Plane, Planes, Separation
from rpca_bgsub.outputs.foreground import masked_image
from rpca_bgsub.outputs.pictures import PictureWriter


class CutoutWriter(PictureWriter):
    kind = "alpha"
    prefix = "cutout"

    def planes(self, separation: Separation) -> Planes:
        return media.masked(separation.frame.planes, separation.mask, self.clip.layout)

    def image(self, separation: Separation) -> Plane:
        image = masked_image(separation, self.clip)
        opacity = (separation.mask > 0) * np.array(np.iinfo(image.dtype).max, image.dtype)
        return cv2.merge([image] * (3 if image.ndim == 2 else 1) + [opacity])
