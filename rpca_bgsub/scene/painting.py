"""Draw each frame's background at full size, in the clip's own planes."""

import numpy as np

from rpca_bgsub.compiled import kernel
from rpca_bgsub.frames import Plane, Planes
from rpca_bgsub.scene.model import Model, View
from rpca_bgsub.scene.scale import Floats, Reduced
from rpca_bgsub.scene.shake import shaken, zoomed

# All in the clip's own values. A background that flickers by one would cost most of its bytes.
STICKINESS = 0.75  # a pixel is redrawn when it is this far off
CLOSE_ON_AVERAGE = 0.45  # the last picture is shown again if it is this close on average,
CLOSE_EVERYWHERE = 2.5  # and this close in every pixel


class Painter:
    """Paints the frames of a clip in order, repeating the last picture while it still fits."""

    def __init__(self) -> None:
        self._shown: Reduced | None = None
        self._planes: Planes = ()
        self._still = False

    def paint(self, model: Model, view: View, values: Floats) -> Planes:
        """`values` is the view's background in the clip's own values."""
        if self._shown is None:
            self._shown = rounded(values, model)
        flat = values.ravel(), self._shown.ravel(), np.float32(model.tones.brightest)
        if not (self._still and view.motion is None and _is_close(*flat)):
            _follow(*flat)
            self._planes = tuple(full_plane(w, p, model, view) for p, w in enumerate(self._shown))
            self._still = view.motion is None
        return self._planes


def rounded(values: Floats, model: Model) -> Reduced:
    return np.clip(values + 0.5, 0, model.tones.brightest).astype(model.scale.layout.dtype)


def full_plane(working: Plane, plane: int, model: Model, view: View) -> Plane:
    full = model.scale.enlarge(working, plane)
    if model.textures:
        full = model.textures[plane].onto(full, view.entries, view.gain, model.tones.brightest)
    return shaken(full, zoomed(view.motion, model.scale.zoom(plane)))


@kernel
def _is_close(values: Floats, shown: Plane, brightest: np.float32) -> bool:
    total, far = np.float32(0), np.int32(0)
    for i in range(len(values)):
        miss = abs(min(max(values[i], np.float32(0)), brightest) - np.float32(shown[i]))
        total += miss
        far |= np.int32(miss > np.float32(CLOSE_EVERYWHERE))
    return bool(far == 0 and total < CLOSE_ON_AVERAGE * len(values))


@kernel
def _follow(values: Floats, shown: Plane, brightest: np.float32) -> None:
    for i in range(len(values)):
        value, old = min(max(values[i], np.float32(0)), brightest), np.float32(shown[i])
        new = value + np.float32(0.5) if abs(value - old) > np.float32(STICKINESS) else old
        shown[i] = np.int32(new)
