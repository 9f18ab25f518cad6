"""The output `residual`: the input less the background, as signed float TIFF frames."""

from pathlib import Path

import cv2

from rpca_bgsub import media
from rpca_bgsub.frames import PixelLayout
from rpca_bgsub.objects.detections import FrameObjects
from rpca_bgsub.outputs.pictures import still_path
from rpca_bgsub.outputs.writer import Writer, WriterContext, image_bytes


class ResidualWriter(Writer):
    def __init__(self, path: Path, context: WriterContext) -> None:
        super().__init__(path, context)
        path.mkdir()

    @classmethod
    def memory(cls, layout: PixelLayout, format: str) -> int:
        return 13 * image_bytes(layout)  # three copies as floats, and one as it came

    def add_frame(self, objects: FrameObjects) -> None:
        frame, background = objects.separation.frame, objects.separation.background
        assert background
        seen, behind = (media.to_image(planes, self.clip) for planes in (frame.planes, background))
        residual = cv2.subtract(seen, behind, dtype=cv2.CV_32F)
        media.write_image(still_path(self.path, "residual", frame, "tiff"), residual)
