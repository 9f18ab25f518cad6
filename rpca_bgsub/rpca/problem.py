"""The one input check, and the form in which every solver sees its matrix."""

import math
from collections.abc import Mapping
from contextlib import suppress
from numbers import Integral, Real
from typing import TypeVar

import numpy as np
from numpy.typing import ArrayLike

from rpca_bgsub.rpca.blocks import Array

Choice = TypeVar("Choice")

DEFAULT_TOL = 1e-5
SINGLE_PRECISION_TOL = 1e-6  # a residual that float32 reaches with a digit to spare
SINGLE_PRECISION_RANGE = 2.0**24  # largest entry over a typical one; their squares must both fit
SAFE_EXPONENT = 20  # entries that peak within 2^±this need no rescaling, and so no copy
SAMPLE_ENTRIES = 4096  # enough for a median


class Problem:
    """A checked matrix, held tall, contiguous, read-only and at a scale that cannot overflow.

    `values` is float32 if the matrix is, or if the caller is `approximate`, unless `tol` or the
    range of the entries needs float64. The caller's matrix is `values` times 2 ** `exponent`.
    """

    def __init__(self, matrix: ArrayLike, tol: float, *, approximate: bool = False) -> None:
        check_number("tol", tol, above=0)
        array = as_matrix(matrix)
        self.shape = array.shape
        self.dtype = array.dtype
        self.transposed = array.shape[0] < array.shape[1]
        array = array.T if self.transposed else array

        typical, peak = magnitudes(array)
        exponent = math.frexp(peak)[1]
        self.exponent = exponent if abs(exponent) > SAFE_EXPONENT else 0
        if self.exponent:
            array = np.ldexp(array, -self.exponent, dtype=np.float64)
        single = (
            (approximate or self.dtype == np.float32)
            and tol >= SINGLE_PRECISION_TOL
            and peak <= typical * SINGLE_PRECISION_RANGE
        )
        self.values = read_only(array, np.float32 if single else np.float64)
        self.typical = math.ldexp(typical, -self.exponent)  # the median size of nonzero entries

    def entrywise(self, name: str, array: ArrayLike) -> Array:
        """Lay out something that is given for each entry, or broadcasts to that, as `values` is."""
        try:
            per_entry = np.broadcast_to(array, self.shape)
        except ValueError:
            raise ValueError(
                f"{name} has shape {np.shape(array)}, which does not fit the matrix's {self.shape}"
            ) from None
        return per_entry.T if self.transposed else per_entry

    def lam(self, lam: float | None, weights: Array | None = None) -> float:
        """The weight of the sparse part: the one given, checked, or the default."""
        if lam is None:
            observed = self.values == self.values  # false for NaN
            return default_lambda(observed if weights is None else observed & (weights > 0))
        if lam != math.inf:
            check_number("lam", lam, above=0)
        return float(lam)

    def noise(self, noise: float) -> float:
        """A standard deviation in the caller's units, checked, in those of `values`."""
        check_number("noise", noise, least=0)
        return math.ldexp(noise, -self.exponent)

    def noise_norm(self, noise: float) -> float:
        """The largest singular value that dense noise of this standard deviation would have."""
        return self.noise(noise) * sum(map(math.sqrt, self.shape))


def default_lambda(observed: Array) -> float:
    """1/√(p·max(m, n)), where a share p of the entries is observed.

    Candès, Li, Ma and Wright prove exact recovery for it. Empty rows and columns do not count.
    For a tensor it is 1/√(p·max(n₁, n₂)·n₃), for which Lu and others prove the same.
    """
    if observed.all():  # searching narrow rows one by one is slow
        return 1 / math.sqrt(observed.size / min(observed.shape[:2]))
    tubes = range(2, observed.ndim)
    short_side = min(np.count_nonzero(observed.any(axis=(axis, *tubes))) for axis in (0, 1))
    return 1 / math.sqrt(np.count_nonzero(observed) / short_side) if short_side else 1.0


def magnitudes(array: Array) -> tuple[float, float]:
    """The median size of the nonzero entries, from a sample, and the size of the largest."""
    extremes = np.fmin.reduce(array, axis=None), np.fmax.reduce(array, axis=None)
    peak = float(np.nan_to_num(np.abs(extremes).max(), posinf=np.inf))
    if math.isinf(peak):
        raise ValueError("the data holds an infinite value; use NaN for a missing entry")
    sample = np.abs(array.flat[np.random.default_rng(0).integers(array.size, size=SAMPLE_ENTRIES)])
    sample = np.sort(sample[sample > 0])
    return float(sample[len(sample) // 2]) if len(sample) else peak, peak


def as_real(name: str, given: ArrayLike, dimensions: int) -> Array:
    """A float32 or float64 array, with NaN for masked entries; often no copy."""
    array = np.asarray(given)
    if array.dtype == object and hasattr(given, "to_numpy"):  # a table with nullable columns
        with suppress(TypeError, ValueError):
            array = given.to_numpy(np.float64, na_value=np.nan)
    if array.dtype.kind not in "biuf":
        raise ValueError(f"{name} must be a dense array of real numbers, not of {array.dtype}")
    if array.ndim != dimensions or not array.size:
        wanted = ("one dimension", "two dimensions", "three dimensions")[dimensions - 1]
        raise ValueError(f"{name} must have {wanted} and an entry, not shape {array.shape}")
    narrow = array.dtype.kind == "f" and array.dtype.itemsize <= 4
    array = array.astype(np.float32 if narrow else np.float64, copy=False)
    mask = getattr(given, "mask", None)  # without importing numpy.ma, which is slow to load
    return np.where(mask, np.nan, array) if isinstance(mask, np.ndarray) else array


def as_matrix(matrix: ArrayLike) -> Array:
    return as_real("matrix", matrix, 2)


def read_only(array: ArrayLike, dtype: type | np.dtype) -> Array:
    """A contiguous read-only view, so that one compiled kernel serves every input."""
    view = np.require(array, dtype, ["C", "A"]).view()
    view.flags.writeable = False
    return view


def check_number(
    name: str,
    value: object,
    *,
    above: float = -math.inf,
    least: float = -math.inf,
    most: float = math.inf,
) -> None:
    """Raise ValueError unless `value` is a finite number in range."""
    number = float(value) if isinstance(value, Real) else math.nan
    if not (above < number < math.inf and least <= number <= most):
        limit = f"above {above}" if above > least else f"of at least {least}"
        limit += f" and at most {most}" if most < math.inf else ""
        raise ValueError(f"{name} must be a finite number {limit}, not {value!r}")


def check_counts(**counts: object) -> None:
    """Raise ValueError unless each value is a whole number from 1 up."""
    for name, value in counts.items():
        if not (isinstance(value, Integral) and int(value) >= 1):
            raise ValueError(f"{name} must be a whole number of at least 1, not {value!r}")


def choose(name: str, value: str, choices: Mapping[str, Choice]) -> Choice:
    """Look up a name, or raise ValueError listing those that exist."""
    if value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(choices)}, not {value!r}")
    return choices[value]
