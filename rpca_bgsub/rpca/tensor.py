"""Tensor Robust PCA, by the t-SVD."""

import math
from abc import abstractmethod
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from rpca_bgsub.rpca import schedules
from rpca_bgsub.rpca.alm import iterate, prefers_speed
from rpca_bgsub.rpca.blocks import Array, Blocks, Sums, open_blocks
from rpca_bgsub.rpca.problem import DEFAULT_TOL, Problem, as_real, default_lambda
from rpca_bgsub.rpca.proximal import Step
from rpca_bgsub.rpca.result import TensorDecomposition
from rpca_bgsub.rpca.safeguards import solve_clipped, warn_unless_converged
from rpca_bgsub.rpca.selection import LAMBDA_FACTORS, TRIAL, cross_validate
from rpca_bgsub.rpca.svd import RandomizedSVD
from rpca_bgsub.rpca.workspace import COLD_PASSES, Estimate, Norms, Sweeper, checked_rank

LONGEST_DENSE_DFT = 64  # up to this length of tube, a matrix product is faster than the FFT
LONGEST_SHORT_ROW = 192  # entries; up to here, products of whole rows are faster than transforms


def tensor_pcp(
    tensor: ArrayLike,
    *,
    lam: float | Literal["auto"] | None = None,
    tol: float = DEFAULT_TOL,
    max_iter: int = 1000,
    growth: float | None = None,
    noise: float = 0.0,
    max_rank: int | None = None,
    seed: int = 0,
    threads: int | None = None,
) -> TensorDecomposition:
    """Minimise ‖L‖* + λ‖S‖₁ subject to L + S = M, where ‖L‖* is the tensor nuclear norm [1]_.

    That norm is the mean of the nuclear norms of L's slices, after a Fourier transform along the
    last axis. The loop is that of `pcp`, to which a tensor of one slice reduces.

    Parameters
    ----------
    tensor : (n₁, n₂, n₃) array_like
        M, real, with its tubes along the last axis and NaN for missing entries. It is left
        unchanged.
    lam : float or "auto", optional
        λ. The default is 1/√(p·max(n₁, n₂)·n₃), where a share p of the entries is observed.
        "auto" cross-validates it, as `choose_lambda` does.
    max_rank : int, optional
        A limit on the tubal rank of L.
    tol, max_iter, growth, noise, seed, threads
        As in `pcp`.

    Returns
    -------
    TensorDecomposition
        L and S, the tubal rank of L, and whether the solver converged.

    References
    ----------
    .. [1] C. Lu, J. Feng, Y. Chen, W. Liu, Z. Lin and S. Yan, "Tensor robust principal component
       analysis with a new tensor nuclear norm", IEEE Transactions on Pattern Analysis and Machine
       Intelligence 42(4), 2020.

    Examples
    --------
    >>> import numpy as np
    >>> from rpca_bgsub import rpca
    >>> random = np.random.default_rng(0)
    >>> truth = np.einsum("ik,j->ijk", random.normal(size=(50, 8)), random.normal(size=40))
    >>> tensor = truth + 20 * (random.random(truth.shape) < 0.05)
    >>> result = rpca.tensor_pcp(tensor)
    >>> result.rank, np.allclose(result.low_rank, truth, atol=0.01)
    (1, True)
    """
    options = {"noise": noise, "max_rank": max_rank, "seed": seed, "threads": threads}
    result = solve_tensor(tensor, lam=lam, tol=tol, max_iter=max_iter, growth=growth, **options)
    warn_unless_converged("tensor_pcp", result)
    return result


def solve_tensor(
    tensor: ArrayLike, *, lam: float | Literal["auto"] | None, **options: Any
) -> TensorDecomposition:
    """`tensor_pcp` as `solve` runs a method: by default the textbook loop, and with no warning."""
    array = as_real("tensor", tensor, 3)

    def complete(training: Array, lam: float) -> Array:
        return solve_clipped(_solve, training, lam=lam, **options | TRIAL).low_rank

    if lam == "auto":
        lam = cross_validate(array, complete, LAMBDA_FACTORS, options.get("seed", 0))
    return solve_clipped(_solve, array, lam=lam, **options)


def _solve(
    array: Array,
    *,
    lam: float | None,
    max_rank: int | None,
    threads: int | None,
    tol: float = DEFAULT_TOL,
    growth: float | None = schedules.TEXTBOOK_GROWTH,
    noise: float = 0.0,
    max_iter: int = 1000,
    seed: int = 0,
) -> TensorDecomposition:
    axes = (0, 2, 1) if array.shape[0] >= array.shape[1] else (1, 2, 0)
    laid_out = array.transpose(axes)
    rows, depth, columns = laid_out.shape
    problem = Problem(laid_out.reshape(-1, columns), tol, approximate=prefers_speed(array, growth))
    problem.values = problem.values.reshape(rows, -1)  # so that no block cuts a tube
    lam = default_lambda(~np.isnan(array)) if lam is None else problem.lam(lam)
    noise_norm = problem.noise(noise) * math.sqrt(depth) * (math.sqrt(rows) + math.sqrt(columns))
    schedule = schedules.of_growth(tol, growth)
    max_rank = checked_rank(problem, max_rank, max_iter, threads)
    with open_blocks(problem.values.shape, threads) as blocks:
        kind = _ShortRows if depth * columns <= LONGEST_SHORT_ROW else _FourierSlices
        space = kind(problem, blocks, max_rank, axes)
        space.begin(seed)
        return iterate(space, schedule, lam, noise_norm, max_iter)


class _Tubes(Sweeper[TensorDecomposition]):
    """The workspace of a tensor, whose rows each hold their n₃ slices side by side.

    The Fourier slices of the negative frequencies are the conjugates of the others, and are left
    out.
    """

    def __init__(
        self, problem: Problem, blocks: Blocks, max_rank: int, axes: tuple[int, ...]
    ) -> None:
        super().__init__(problem, blocks, max_rank)
        self._columns, self._axes = problem.shape[1], axes
        self._depth = self.target.shape[1] // self._columns
        # The constant slice is real, and so is the last one of an even depth.
        self._is_real = 2 * np.arange(self._depth // 2 + 1) % self._depth == 0
        self._shares = np.where(self._is_real, 1, 2) / self._depth
        self._low_rank = np.empty_like(self.target)
        self._values = np.zeros((0, len(self._shares)))

    @abstractmethod
    def begin(self, seed: int) -> None:
        """Take the first SVD, and set `spectral_norm`."""

    def _tubes(self, flat: Array) -> Array:
        return flat.reshape(len(flat), self._depth, self._columns)

    def finish(
        self, estimate: Estimate, step: Step, residuals: list[float], converged: bool
    ) -> TensorDecomposition:
        problem, sparse = self.problem, self._sparse_part(estimate, step)
        low_rank = self._low_rank.astype(problem.dtype, copy=False)
        if problem.exponent:
            low_rank[:] = np.ldexp(self._low_rank, problem.exponent, dtype=np.float64)
        values, back = self._values @ self._shares, np.argsort(self._axes)
        return TensorDecomposition(
            self._tubes(low_rank).transpose(back),
            sparse=self._tubes(sparse).transpose(back),
            residuals=np.array(residuals),
            converged=bool(converged),
            _values=values[values > 0],
            _exponent=problem.exponent,
        )


class _ShortRows(_Tubes):
    """Transforms no data: the target's SVD as a matrix, X = UΣVᵀ, holds those of its slices.

    A Fourier slice is XF for a fixed F, so it has the values and right vectors of the small ΣVᵀF.
    Shrinking all slices is then one product of X with a real square matrix.
    """

    def begin(self, seed: int) -> None:
        width = self.target.shape[1]
        rows = np.fft.rfft(self._tubes(np.eye(width)), axis=1)
        self._to_slices = rows.swapaxes(0, 1)  # each slice's F
        self._svd = RandomizedSVD(self.target, self.blocks, width, seed)
        self._svd.settle(width, COLD_PASSES)
        self.spectral_norm = float(self.singular_values(0).max()) or 1.0

    def singular_values(self, threshold: float) -> Array:
        self._svd.widen(threshold)
        small = (self._svd.vectors * self._svd.values).T @ self._to_slices
        _, self._unshrunk, self._right = np.linalg.svd(small, full_matrices=False)
        return self._unshrunk.T

    def shrunk(self, values: Array) -> Estimate:
        self._values = values[: self.max_rank]
        kept, right = self._values.T, self._right[:, : self.max_rank]
        gains = kept / np.where(kept, self._unshrunk[:, : self.max_rank], 1)
        slices = self._to_slices @ right.conj().swapaxes(1, 2) @ (gains[..., None] * right)
        tubes = np.fft.irfft(slices.swapaxes(0, 1), self._depth, axis=1)
        shrinking = np.ascontiguousarray(tubes.reshape(len(tubes), -1), self.dtype)
        self._svd.aim(len(shrinking))

        def estimate(rows: slice) -> Array:
            block = self.target[rows]
            self._low_rank[rows] = low = np.dot(block, shrinking, out=self.blocks.scratch(block))
            return low

        return estimate

    def sweep(self, estimate: Estimate, step: Step) -> Norms:
        norms, sketch = self.sweep_with(estimate, step, lambda r: self._svd.sketch(self.target[r]))
        self._svd.update(sketch)
        return norms


class _FourierSlices(_Tubes):
    """Keeps each Fourier slice of the target, with an SVD of its own."""

    def begin(self, seed: int) -> None:
        blocks, shape = self.blocks, (len(self.target), self._columns)
        types = (self.dtype if each else np.result_type(self.dtype, 1j) for each in self._is_real)
        self._slices = [np.empty(shape, dtype) for dtype in types]
        self._svds = [RandomizedSVD(each, blocks, self.max_rank, seed) for each in self._slices]
        self._dft = None
        if self._depth <= LONGEST_DENSE_DFT:
            self._dft = np.fft.rfft(np.eye(self._depth, dtype=self.dtype), axis=0)
        blocks.each(self._transform)
        for svd in self._svds:
            svd.settle(1, COLD_PASSES)
        self.spectral_norm = max(float(svd.values[0]) for svd in self._svds) or 1.0

    def _transform(self, rows: slice) -> None:
        tubes = self._tubes(self.target[rows])
        spectrum = np.fft.rfft(tubes, axis=1) if self._dft is None else self._dft @ tubes
        for stored, new in zip(self._slices, spectrum.swapaxes(0, 1), strict=True):
            stored[rows] = new if np.iscomplexobj(stored) else new.real

    def _transform_back(self, spectrum: Array) -> Array:
        if self._dft is None:
            return np.fft.irfft(spectrum, self._depth, axis=1)
        return ((self._dft.conj().T * self._shares).astype(self._dft.dtype) @ spectrum).real

    def singular_values(self, threshold: float) -> Array:
        values = np.zeros((self._columns, len(self._svds)))
        for column, svd in zip(values.T, self._svds, strict=True):
            svd.widen(threshold)
            column[: len(svd.values)] = svd.values
        return values

    def shrunk(self, values: Array) -> Estimate:
        self._values = values[: self.max_rank]
        factors = []
        for kept, svd, stored in zip(self._values.T, self._svds, self._slices, strict=True):
            vectors, gains = svd.shrink_to(kept)
            right = (vectors * gains).conj().T
            factors.append((stored, vectors.astype(stored.dtype), right.astype(stored.dtype)))

        def estimate(rows: slice) -> Array:
            spectrum = np.stack([stored[rows] @ left @ right for stored, left, right in factors], 1)
            self._tubes(self._low_rank[rows])[:] = self._transform_back(spectrum)
            return self._low_rank[rows].copy()

        return estimate

    def sweep(self, estimate: Estimate, step: Step) -> Norms:
        def sketch_all(rows: slice) -> Sums:
            self._transform(rows)
            pairs = zip(self._svds, self._slices, strict=True)
            return tuple(term for svd, stored in pairs for term in svd.sketch(stored[rows]))

        norms, sketches = self.sweep_with(estimate, step, sketch_all)
        terms = iter(sketches)
        for svd in self._svds:
            svd.update(terms)
        return norms
