"""How `--memory` is shared between the stages.

The shares follow from the frame size and the settings, never from a reading of memory in use:
the scene stage's share sets its chunks, and so its masks.
"""

from . import media, scene
from .errors import ClipError
from .frames import PixelLayout
from .process import BASE_MEMORY, COMPILER_MEMORY
from .results.outputs import outputs_memory
from .results.outputs.names import OUTPUT_NAMES
from .settings import Settings
from .values import MIB, size_text

_SMALLEST_BUDGET = 320 * MIB  # a first run on the smallest frames peaks just below this
_READERS = 2  # the scout and the full pass


def scene_memory(layout: PixelLayout, options: scene.SceneOptions, budget: int) -> int:
    """The scene stage's share of the budget, which is the same whatever the outputs."""
    any_outputs = max(outputs_memory(layout, OUTPUT_NAMES, f) for f in ("video", "png", "tiff"))
    spare = budget - _fixed(layout) - any_outputs - COMPILER_MEMORY
    return max(scene.least_memory(layout, options), spare)


def check(
    layout: PixelLayout, options: scene.SceneOptions, settings: Settings, budget: int
) -> None:
    """Refuse a budget that is too small, naming one that would do."""
    outputs = outputs_memory(layout, settings.outputs, settings.format)
    # For all but small frames, the stages' upper bounds have room for the compiler as well.
    needed = max(_SMALLEST_BUDGET, _fixed(layout) + scene.least_memory(layout, options) + outputs)
    if budget < needed:
        raise ClipError(
            f"{size_text(budget)} of memory is too little for frames of "
            f"{layout.width}x{layout.height}; give --memory {size_text(needed)} or more"
        )


def _fixed(layout: PixelLayout) -> int:
    return BASE_MEMORY + _READERS * media.reader_memory(layout)
