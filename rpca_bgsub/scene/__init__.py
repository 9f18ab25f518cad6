"""Frames in, background and mask out. Knows no files."""

from collections.abc import Callable, Generator

from rpca_bgsub.frames import ChunkRecord, FrameSource, PixelLayout, Separation
from rpca_bgsub.scene import textbook
from rpca_bgsub.scene.options import SceneOptions

__all__ = ["SceneOptions", "least_memory", "separate_frames"]


def least_memory(layout: PixelLayout, options: SceneOptions) -> int:
    """The fewest bytes in which `separate_frames` can work."""
    return textbook.SHORTEST_CHUNK * textbook.frame_memory(layout)


def separate_frames(
    source: FrameSource,
    options: SceneOptions,
    *,
    memory: int,
    threads: int,
    backgrounds: bool,
    on_chunk: Callable[[ChunkRecord], None],
    warn: Callable[[str], None],
    checkpoint: Callable[[], None],
) -> Generator[Separation, None, None]:
    """Yield each frame of `source` with its mask and background, within `memory` bytes."""
    return textbook.separate_chunks(
        source.frames(), source.layout, options, memory=memory, threads=threads, on_chunk=on_chunk
    )
