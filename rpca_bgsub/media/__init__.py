"""Files to frames and back. Knows no mathematics."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .clip import Clip as Clip
    from .images import read_roi as read_roi
    from .images import write_image as write_image
    from .memory import reader_memory as reader_memory
    from .memory import writer_memory as writer_memory
    from .opening import array_clip as array_clip
    from .opening import open_clip as open_clip
    from .pixels import masked as masked
    from .pixels import to_display as to_display
    from .pixels import to_image as to_image
    from .writer import VideoWriter as VideoWriter

# Names load on first use, so that searching an archive with `kinds` loads no codecs.
_MODULES = {
    "Clip": "clip",
    "read_roi": "images",
    "write_image": "images",
    "reader_memory": "memory",
    "writer_memory": "memory",
    "array_clip": "opening",
    "open_clip": "opening",
    "masked": "pixels",
    "to_display": "pixels",
    "to_image": "pixels",
    "VideoWriter": "writer",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f".{_MODULES[name]}", __name__), name)
