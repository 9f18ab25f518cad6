"""How `--memory` is shared between the stages.

The shares follow from the frame size and the settings, never from a reading of memory in use:
the share for separating sets how many samples are kept, and so the masks.
"""

from rpca_bgsub import media
from rpca_bgsub.config.settings import Settings
from rpca_bgsub.config.values import MIB, size_text
from rpca_bgsub.errors import ClipError
from rpca_bgsub.frames import PixelLayout
from rpca_bgsub.outputs.fanout import outputs_memory
from rpca_bgsub.outputs.table import OUTPUT_NAMES
from rpca_bgsub.pipeline.separation import SceneOptions, least_memory
from rpca_bgsub.runtime import machine
from rpca_bgsub.runtime.process import BASE_MEMORY, COMPILER_MEMORY

# A first run on small frames peaks below this. Most of it is Numba's compiler, which also imports
# SciPy if that is installed.
_SMALLEST_BUDGET = 416 * MIB
_FOR_TRACKS = 96 * MIB  # more, as the tracker has as many kernels again
_ROOMY_BUDGET = 1024 * MIB
# The share of the stages' upper bounds that is held at once, with room for the compiler. They do
# not peak together; `benchmarks/archive.py ceiling` checks this on the most demanding footage.
_AT_ONCE = 0.52
_READERS = 2  # the look-ahead sampler and the full pass


def decoder_threads(settings: Settings, threads: int) -> int:
    """Each holds a frame and its tables, for which a tight budget has no room."""
    return threads if (settings.memory or machine.default_budget()) >= _ROOMY_BUDGET else 1


def scene_memory(layout: PixelLayout, options: SceneOptions, budget: int) -> int:
    """The share of the budget for separating, which is the same whatever the outputs."""
    any_outputs = max(outputs_memory(layout, OUTPUT_NAMES, f) for f in ("video", "png", "tiff"))
    readers = _READERS * media.reader_memory(layout)
    spare = budget - BASE_MEMORY - COMPILER_MEMORY - readers - any_outputs
    return max(least_memory(layout, options), spare)


def check(layout: PixelLayout, options: SceneOptions, settings: Settings, budget: int) -> None:
    """Refuse a budget that is too small, naming one that would do."""
    outputs = outputs_memory(layout, settings.outputs, settings.format)
    bounds = _READERS * media.reader_memory(layout) + least_memory(layout, options) + outputs
    # Textbook PCP holds its whole chunk all the time.
    together = int(bounds * _AT_ONCE) if options.refine else bounds
    needed = max(_SMALLEST_BUDGET, BASE_MEMORY + together)
    needed += _FOR_TRACKS * ("tracks" in settings.outputs)
    if budget < needed:
        raise ClipError(
            f"{size_text(budget)} of memory is too little for frames of "
            f"{layout.width}x{layout.height}; give --memory {size_text(needed)} or more"
        )
