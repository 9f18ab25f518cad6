"""The output `foreground`: the input's pixels under the mask, black elsewhere."""

import cv2

from rpca_bgsub import media
from rpca_bgsub.frames import Plane, Planes, Separation
from rpca_bgsub.outputs.pictures import PictureWriter


class ForegroundWriter(PictureWriter):
    is_masked = True
    prefix = "foreground"

    def planes(self, separation: Separation) -> Planes:
        return separation.foreground or media.masked(
            separation.frame.planes, separation.mask, self.clip.layout
        )

    def image(self, separation: Separation) -> Plane:
        if separation.foreground:
            return media.to_image(separation.foreground, self.clip)
        return masked_image(separation, self.clip)


def masked_image(separation: Separation, clip: media.Clip) -> Plane:
    """Masking after the conversion keeps subsampled colour from bleeding over the edge."""
    return cv2.copyTo(media.to_image(separation.frame.planes, clip), separation.mask)
