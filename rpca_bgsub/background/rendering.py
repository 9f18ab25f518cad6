"""Render each frame's background at full size, in the clip's own planes."""

import numpy as np

from rpca_bgsub.background.alignment import from_reference, rescaled
from rpca_bgsub.background.filters import Floats
from rpca_bgsub.background.model import Prediction
from rpca_bgsub.background.scale import Reduced
from rpca_bgsub.frames import Plane, Planes
from rpca_bgsub.runtime.compiled import kernel

# All in the clip's own values. A background that flickers by one would cost most of its bytes.
HYSTERESIS = 0.75  # a pixel is redrawn when it is this far off
# The last picture is shown again while the light grid stays this close to it.
CLOSE_ON_AVERAGE, CLOSE_EVERYWHERE = 0.5, 5.0


class Renderer:
    """Renders the frames of a clip in order, repeating the last picture while it still fits."""

    def __init__(self) -> None:
        self._shown: Reduced | None = None
        self._planes: Planes = ()
        self._last: Prediction | None = None

    def render(self, prediction: Prediction) -> Planes:
        model = prediction.model
        if not self._still_fits(prediction):
            values = model.colour.values(prediction.background)
            if self._shown is None:
                self._shown = model.colour.rounded(values)
            _follow(values.ravel(), self._shown.ravel(), np.float32(model.colour.brightest))
            self._planes = tuple(full_plane(w, p, prediction) for p, w in enumerate(self._shown))
            self._last = prediction
        return self._planes

    def _still_fits(self, prediction: Prediction) -> bool:
        last, model = self._last, prediction.model
        if last is None or last.model is not model:
            return False
        if prediction.motion is not None or last.motion is not None:
            return False
        entries = prediction.entries
        same_objects = entries is last.entries or np.array_equal(entries, last.entries)
        return same_objects and _is_close(prediction.light, last.light, model.colour.level)


def full_plane(working: Plane, plane: int, prediction: Prediction) -> Plane:
    """One plane of the background at full size, with its texture, as the camera sees it now."""
    model = prediction.model
    full = model.scale.enlarge(working, plane)
    if model.textures:
        gain = prediction.cell_gain
        full = model.textures[plane].onto(full, prediction.entries, gain, model.colour.brightest)
    return from_reference(full, rescaled(prediction.motion, model.scale.magnification(plane)))


def _is_close(light: Floats, shown: Floats, level: float) -> bool:
    if light is shown:
        return True
    change = level * np.abs(light - shown).reshape(3, -1)
    return bool(change.max() <= CLOSE_EVERYWHERE and change.mean(axis=1).max() <= CLOSE_ON_AVERAGE)


@kernel
def _follow(values: Floats, shown: Plane, brightest: np.float32) -> None:
    for i in range(len(values)):
        value, old = min(max(values[i], np.float32(0)), brightest), np.float32(shown[i])
        new = value + np.float32(0.5) if abs(value - old) > np.float32(HYSTERESIS) else old
        shown[i] = np.int32(new)
