"""Proximal operators, and the compiled entrywise step that all the solvers share.

Each penalty is scaled to its threshold: its slope at zero is the threshold, and a non-convex one
levels off at a fixed multiple of it. So no parameter depends on the scale of the data.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from rpca_bgsub.rpca.blocks import Array
from rpca_bgsub.runtime.compiled import kernel

MCP_GAMMA = 4.0  # thresholds at which the minimax concave penalty levels off
SCAD_A = 3.7  # the same for SCAD; Fan and Li's value
LOGDET_SCALE = 16.0  # thresholds at which the logarithm's slope has halved; at 2, L took outliers
HUGE = 1e30  # stands for infinity where a product with zero must be zero; fits float32


@dataclass(frozen=True)
class Shrinkage:
    """A piecewise linear proximal operator, described by how much it takes from a magnitude.

    It takes all up to the threshold, and the threshold from there to `knee` thresholds. Beyond the
    knee, what it takes falls to nothing at the rate `slope`.
    """

    knee: float
    slope: float

    def __call__(self, sizes: Array, threshold: Array | float) -> Array:
        """What is left of the non-negative `sizes`."""
        tapered = threshold + self.slope * (self.knee * threshold - sizes)
        return sizes - np.minimum(sizes, np.clip(tapered, 0, threshold))


SOFT = Shrinkage(knee=1, slope=0)
FIRM = Shrinkage(knee=1, slope=1 / (MCP_GAMMA - 1))
SCAD = Shrinkage(knee=2, slope=1 / (SCAD_A - 2))
HARD = Shrinkage(knee=1, slope=HUGE)


def shrink_log(sizes: Array, threshold: float) -> Array:
    """The proximal operator of t·s·log(1 + x/s), for the threshold t and a multiple s of it."""
    scale = LOGDET_SCALE * threshold
    excess = np.maximum(sizes - threshold, 0)
    root = (sizes - scale + np.sqrt((sizes - scale) ** 2 + 4 * scale * excess)) / 2
    return np.where(excess > 0, root, 0)


SPARSE_PENALTIES = {"l1": SOFT, "mcp": FIRM, "scad": SCAD}
RANK_PENALTIES: dict[str, Callable[[Array, float], Array]] = {
    "nuclear": SOFT,
    "mcp": FIRM,
    "logdet": shrink_log,
}


class Step(NamedTuple):
    """The constants of one entrywise step. The defaults suit a solver without a multiplier."""

    threshold: float
    shrinkage: Shrinkage = SOFT
    damping: float = 1.0  # 1 + μν, where dense noise N costs ‖N‖²/2ν
    advance: float = 0.0  # 1 moves the multiplier; 0 holds it
    growth: float = 1.0  # the next μ over this one
    stride: float = 1.0  # how far the target lies from L, in clipped residuals

    def packed(self, dtype: np.dtype) -> Array:
        """As an array, since Python's floats would make the kernel compute in float64."""
        shrink = min(self.threshold, HUGE), self.shrinkage.knee, self.shrinkage.slope
        return np.array(
            [*shrink, self.damping, self.advance, 1 / self.growth, self.stride, 0], dtype
        )


@kernel
def entrywise_step(
    observed: Array,
    weights: Array,
    estimate: Array,
    multiplier: Array,
    target: Array,
    step: Array,
    weighted: bool,
) -> tuple[float, float, float]:
    """Given M, L and Y/μ as flat arrays, find S, and from it the next matrix to be factorised.

    With T = M − L + Y/μ, S is T shrunk, and what the shrinking takes is the new Y/μ. `estimate`
    (L) becomes S, `multiplier` becomes the next Y/μ, and `target` the next M − S + Y/μ. A missing
    entry has T = 0. `weights` scale the threshold if `weighted`.

    Returns the squared norms of M − L − S, of the change in S, and of the new Y/μ.
    """
    threshold, knee, slope, damping = step[0], step[1], step[2], step[3]
    advance, rescale, stride, zero = step[4], step[5], step[6], step[7]
    residuals = changes = duals = zero
    for i in range(len(observed)):
        low, old = estimate[i], multiplier[i]
        unshrunk = (observed[i] - low + old) / damping
        unshrunk = unshrunk if unshrunk == unshrunk else zero
        size = abs(unshrunk)
        bound = threshold * weights[i] if weighted else threshold
        taken = min(size, bound, max(zero, bound + slope * (knee * bound - size)))
        dual = np.copysign(taken, unshrunk)
        residual = dual - old
        change = low - target[i] + stride * dual
        new = (old + advance * residual) * rescale
        estimate[i] = (unshrunk - dual) * damping if size > bound else zero
        multiplier[i] = new
        target[i] = low + (stride * residual + new)
        residuals += residual * residual
        changes += change * change
        duals += dual * dual
    return residuals, changes, duals
