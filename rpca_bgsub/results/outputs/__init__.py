"""Separated frames in, files out: one pass, in memory that does not grow with the clip."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .fanout import Activity, Outputs, open_outputs, outputs_memory

__all__ = ["Activity", "Outputs", "open_outputs", "outputs_memory"]


def __getattr__(name: str) -> Any:
    # `--help` reads the `names` module, and must not wait for OpenCV and PyAV.
    if name not in __all__:
        raise AttributeError(name)
    return getattr(import_module(".fanout", __name__), name)
