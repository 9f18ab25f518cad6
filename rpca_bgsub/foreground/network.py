"""The learned sparse step: which pixels of a residual are an object's.

Classical Robust PCA thresholds the residual entry by entry. Here a small U-Net takes that place,
as in unfolded Robust PCA. `training/` makes its weights.
"""

import math
import os
from functools import cache
from importlib.resources import files
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from rpca_bgsub.background.filters import Floats, Pyramid, square
from rpca_bgsub.foreground.components import Box
from rpca_bgsub.foreground.features import features
from rpca_bgsub.frames import Mask
from rpca_bgsub.runtime.compiled import kernel

WEIGHTS = files(__package__) / "sparse_step.onnx"
STRIDE = 16  # pixels; the network halves its input four times
CONTEXT = 8  # pixels, at least, that the network sees around a change
LOGIT_STEP = 1 / 8  # between two bytes of the network's output
EMPTY = np.float32(-8)  # the logit of a pixel on which the network did not run

# A change counts as above the noise if the mean over 2x2 pixels passes the sum of these:
GATE_FLOOR = 5.0  # levels; compression alone changes this much
GATE_SHARE = 0.02  # of the background's luma
GATE_DEVIATIONS = 2.5  # of the noise
SENSITIVITY_BIAS = 1.5  # logits added for each doubling of the sensitivity


def sparse_step(
    seen: Pyramid,
    empty: Pyramid,
    noise: Pyramid,
    sensitivity: float,
    *,
    is_fitting: bool,
    threads: int = 1,
) -> tuple[Floats, Mask] | None:
    """Run the network wherever the residual rises above the noise.

    Returns None if that is nowhere. Otherwise returns two maps of logits, (2, rows, columns), and
    a half-size mask of the changes. The first logit says that an object is there, and the second
    that the object is in the background and not in the picture: a ghost.
    """
    changes = np.empty(seen.mean(2).shape[1:], np.uint8)
    # While a fit is under way, unmarked objects still swell the root mean square errors.
    deviations = noise.mean(2)[:2] if is_fitting else noise.mean(2)[2:]
    if not _gate(seen.mean(2), empty.mean(2), deviations, np.float32(sensitivity), changes):
        return None
    logits = run_network(seen.picture, empty.picture, noise.picture, changes, sensitivity, threads)
    return logits, changes


def run_network(
    picture: Floats,
    background: Floats,
    noise: Floats,
    changes: Mask,
    sensitivity: float,
    threads: int = 1,
) -> Floats:
    """Both maps of logits, around the places that a half-size mask marks."""
    if sensitivity > 1:  # a faint object is shown to the network as a plainer one
        picture = background + sensitivity * (picture - background)
        noise = sensitivity * noise
    logits = np.full((2, *picture.shape[1:]), EMPTY)
    bias = np.float32(SENSITIVITY_BIAS * math.log2(sensitivity))
    for box in _boxes(changes):
        inputs = {"features": features(picture, background, noise, box)[None]}
        (squares,) = _session(threads).run(None, inputs)
        _spread(squares[0], bias, box[0].start, box[1].start, logits)
    return logits


@cache
def _session(threads: int = 1) -> Any:
    # ONNX Runtime reports to its maker by default. It reads the variable as it loads, and the
    # call silences its older Windows builds.
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.inter_op_num_threads = threads, 1
    options.add_session_config_entry("session.force_spinning_stop", "1")  # idle between frames
    # Both would keep memory for every size of box that they have met.
    options.enable_cpu_mem_arena = options.enable_mem_pattern = False
    return onnxruntime.InferenceSession(WEIGHTS.read_bytes(), options, ["CPUExecutionProvider"])


def _boxes(changes: Mask) -> list[Box]:
    """Disjoint rectangles of whole tiles that hold every change, with its context."""
    side = STRIDE // 2
    reach = CONTEXT // 2
    near = cv2.dilate(changes, square(side + 2 * reach), anchor=(reach, reach))
    tiles = np.ascontiguousarray(near[::side, ::side])
    while True:  # the bounding boxes of two groups may overlap, which joins the groups
        stats = cv2.connectedComponentsWithStats(tiles)[2][1:].tolist()
        if all(width * height == area for _, _, width, height, area in stats):
            return [
                np.s_[STRIDE * y : STRIDE * (y + height), STRIDE * x : STRIDE * (x + width)]
                for x, y, width, height, _ in stats
            ]
        for x, y, width, height, _ in stats:
            tiles[y : y + height, x : x + width] = 255


@kernel
def _spread(
    squares: NDArray[np.uint8], bias: np.float32, top: int, left: int, logits: Floats
) -> None:
    """Put the network's bytes, which come four to a square, in their places as logits."""
    f, u = np.float32, np.uint64
    for output in range(2):
        middle = f(127.5 * LOGIT_STEP) - (f(0) if output else bias)
        for row in range(min(2 * len(squares), logits.shape[1] - top)):
            y, place = u(top + row), u(4 * output + row % 2 * 2)
            for column in range(min(squares.shape[1], (logits.shape[2] - left) // 2)):
                for side in range(u(2)):
                    value = f(squares[u(row // 2), u(column), place + side]) * f(LOGIT_STEP)
                    logits[output, y, u(left + 2 * column) + side] = value - middle


@kernel
def _gate(seen: Floats, empty: Floats, noise: Floats, sensitivity: np.float32, out: Mask) -> bool:
    """Mark where half-size pictures differ by more than the noise; say if that is anywhere."""
    f = np.float32
    floor, share = f(GATE_FLOOR) / sensitivity, f(GATE_SHARE) / sensitivity
    deviations, found = f(GATE_DEVIATIONS) / max(sensitivity, f(1)), False
    for y in range(len(out)):
        for x in range(out.shape[1]):
            least = floor + share * abs(empty[0, y, x]) + deviations * noise[0, y, x]
            luma = ((seen[0, y, x] - empty[0, y, x]) / least) ** 2
            chroma = (seen[1, y, x] - empty[1, y, x]) ** 2 + (seen[2, y, x] - empty[2, y, x]) ** 2
            is_change = luma + chroma / (floor + deviations * noise[1, y, x]) ** 2 > f(1)
            out[y, x] = is_change
            found |= is_change
    return found
