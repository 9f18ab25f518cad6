"""What the outputs with a picture for each frame share: a video, or a folder of stills."""

from abc import ABC, abstractmethod
from pathlib import Path

from rpca_bgsub import media
from rpca_bgsub.frames import Frame, PixelLayout, Plane, Planes, Separation
from rpca_bgsub.media.write.video import Kind
from rpca_bgsub.objects.detections import FrameObjects
from rpca_bgsub.outputs.writer import Writer, WriterContext, image_bytes

STILL_COPIES = 6  # of an image, while it is converted and compressed


def still_path(folder: Path, prefix: str, frame: Frame, extension: str) -> Path:
    """Stills are numbered as the input's frames, but from 1."""
    return folder / f"{prefix}{frame.index + 1:06d}.{extension}"


class PictureWriter(Writer, ABC):
    """Follows `--format`. A subclass says what a frame looks like in a video and as a still."""

    kind: Kind = "h264"
    is_masked = False
    prefix: str  # of the stills' names

    def __init__(self, path: Path, context: WriterContext) -> None:
        super().__init__(path, context)
        self._start: float | None = None
        self._video: media.VideoWriter | None = None
        if context.settings.format == "video":
            black = self.is_masked and not context.settings.no_refine  # whose |S| is dense
            video = media.VideoWriter(path, self.encoded_clip(), self.kind, mostly_black=black)
            self._video = context.files.enter_context(video)
        else:
            path.mkdir()

    @classmethod
    def memory(cls, layout: PixelLayout, format: str) -> int:
        if format == "video":
            return media.writer_memory(layout, cls.kind) + layout.frame_bytes
        pixels = layout.width * layout.height
        return STILL_COPIES * (pixels if cls.kind == "mask" else image_bytes(layout))

    def add_frame(self, objects: FrameObjects) -> None:
        separation, frame = objects.separation, objects.separation.frame
        if self._start is None:
            self._start = frame.time
        if self._video:
            alpha = separation.mask if self.kind == "alpha" else None
            self._video.write(self.planes(separation), frame.time - self._start, alpha)
        else:
            extension = self.context.settings.format
            self.write_still(still_path(self.path, self.prefix, frame, extension), separation)

    def encoded_clip(self) -> media.Clip:
        """The clip in whose layout `planes` are."""
        return self.clip

    def write_still(self, path: Path, separation: Separation) -> None:
        media.write_image(path, self.image(separation), self.clip.colour)

    @abstractmethod
    def planes(self, separation: Separation) -> Planes:
        """The video's frame."""

    @abstractmethod
    def image(self, separation: Separation) -> Plane:
        """The still."""
