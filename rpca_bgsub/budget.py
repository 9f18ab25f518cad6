"""How `--memory` is shared between the stages.

The shares follow from the frame size and the settings, never from a reading of memory in use:
the scene stage's share sets its chunks, and so its masks.
"""

from . import media, scene
from .errors import ClipError
from .frames import PixelLayout
from .results.outputs import outputs_memory
from .results.outputs.names import OUTPUT_NAMES
from .settings import Settings
from .values import MIB, size_text

BASE_MEMORY = 260 * MIB  # Python with NumPy, Numba, OpenCV and PyAV loaded and in use
_READERS = 2  # the scout and the full pass


def scene_memory(layout: PixelLayout, options: scene.SceneOptions, budget: int) -> int:
    """The scene stage's share of the budget, which is the same whatever the outputs."""
    any_outputs = max(outputs_memory(layout, OUTPUT_NAMES, f) for f in ("video", "png", "tiff"))
    return max(scene.least_memory(layout, options), budget - _fixed(layout) - any_outputs)


def check(
    layout: PixelLayout, options: scene.SceneOptions, settings: Settings, budget: int
) -> None:
    """Refuse a budget that is too small, naming one that would do."""
    outputs = outputs_memory(layout, settings.outputs, settings.format)
    needed = _fixed(layout) + scene.least_memory(layout, options) + outputs
    if budget < needed:
        raise ClipError(
            f"{size_text(budget)} of memory is too little for frames of "
            f"{layout.width}x{layout.height}; give --memory {size_text(needed)} or more"
        )


def _fixed(layout: PixelLayout) -> int:
    return BASE_MEMORY + _READERS * media.reader_memory(layout)
