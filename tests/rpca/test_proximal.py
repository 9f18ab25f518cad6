"""Each proximal operator minimises ½(x − v)² + penalty(x), and the kernel applies it."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rpca_bgsub.rpca import proximal
from rpca_bgsub.rpca.groups import Groups
from rpca_bgsub.rpca.problem import read_only
from rpca_bgsub.rpca.proximal import FIRM, HARD, SCAD, SOFT, Step, entrywise_step, shrink_log

quick = settings(max_examples=60, deadline=None, derandomize=True, database=None)


def mcp(x, t, gamma=proximal.MCP_GAMMA):
    return np.where(x < gamma * t, t * x - x**2 / (2 * gamma), gamma * t**2 / 2)


def scad(x, t, a=proximal.SCAD_A):
    middle = (2 * a * t * x - x**2 - t**2) / (2 * (a - 1))
    return np.select([x <= t, x <= a * t], [t * x, middle], (a + 1) * t**2 / 2)


def logarithm(x, t, scale=proximal.LOGDET_SCALE):
    return scale * t**2 * np.log1p(x / (scale * t))


PENALTIES = {
    "l1": (SOFT, lambda x, t: t * x),
    "mcp": (FIRM, mcp),
    "scad": (SCAD, scad),
    "l0": (HARD, lambda x, t: (x != 0) * t**2 / 2),
    "logdet": (shrink_log, logarithm),
}


def run_kernel(observed, weights, low, multiplier, step):
    sparse, multiplier, target = low.copy(), multiplier.copy(), np.zeros_like(low)
    fixed = read_only(observed, low.dtype), read_only(weights, low.dtype)
    sums = entrywise_step(*fixed, sparse, multiplier, target, step.packed(low.dtype), True)
    return sparse, multiplier, target, sums


@pytest.mark.parametrize("name", PENALTIES)
@quick
@given(size=st.floats(0, 10), threshold=st.floats(0.01, 3))
def test_no_point_costs_less_than_the_operators(name, size, threshold):
    operator, penalty = PENALTIES[name]
    points = np.append(operator(np.array([size]), threshold), np.linspace(0, 11, 5000))
    costs = (points - size) ** 2 / 2 + penalty(points, threshold)
    assert costs[0] <= costs.min() + 1e-12


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("shrinkage", [SOFT, FIRM, SCAD, HARD])
def test_the_kernel_matches_plain_numpy(shrinkage, dtype):
    random = np.random.default_rng(0)
    observed, low, old = random.normal(size=(3, 1001)).astype(dtype)
    weights = random.random(1001)
    observed[::7], old[::7] = np.nan, 0
    step = Step(0.4, shrinkage, damping=1.5, advance=1, growth=2)

    sparse, new, target, sums = run_kernel(observed, weights, low, old, step)

    free = np.nan_to_num(observed - low + old)
    expected = np.sign(free) * shrinkage(np.abs(free), 0.4 * 1.5 * weights)
    pull = (free - expected) / 1.5
    np.testing.assert_allclose(sparse, expected, atol=1e-5)
    np.testing.assert_array_equal(sparse == 0, expected == 0)
    np.testing.assert_allclose(new, pull / 2, atol=1e-5)
    np.testing.assert_allclose(target, low + pull - old + new, atol=1e-5)
    squares = [np.sum(part**2) for part in (pull - old, low + pull, pull)]
    np.testing.assert_allclose(sums, squares, rtol=1e-4)


@quick
@given(seed=st.integers(0, 999), threshold=st.floats(0.1, 2))
def test_group_shrinkage_meets_its_optimality_condition(seed, threshold):
    random = np.random.default_rng(seed)
    free, labels, zeros = random.normal(size=40), random.integers(8, size=40), np.zeros(40)
    step = Step(threshold)
    weights = Groups(labels, np.ones(40)).as_weights(free, step)
    sparse, *_ = run_kernel(free, weights, zeros, zeros, step)

    for label in np.unique(labels):
        kept, taken = sparse[labels == label], (free - sparse)[labels == label]
        radius = threshold * np.sqrt(len(kept))
        if kept.any():
            np.testing.assert_allclose(taken, radius * kept / np.linalg.norm(kept), atol=1e-9)
        else:
            assert np.linalg.norm(taken) <= radius
