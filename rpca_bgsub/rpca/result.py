"""What every solver returns."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from rpca_bgsub.rpca.blocks import Array, open_blocks


@dataclass(frozen=True, eq=False, repr=False)
class Decomposition:
    """An m × n matrix as `low_rank` + `sparse`, plus what the model calls noise.

    Attributes:
        left: m × rank, with orthonormal columns.
        right: rank × n, with orthonormal rows.
        sparse: m × n; exactly zero outside its support and at missing entries.
        residuals: for each iteration, ‖M − L − S‖/‖M‖, or the size of the step where that cannot
            vanish: in `pca`, and once a fixed-rank solver is down to the noise.
        converged: whether the solver's stopping test passed before `max_iter` ran out.
    """

    left: Array
    right: Array
    sparse: Array
    residuals: Array
    converged: bool
    # The singular values may overflow where the entries do not, so their scale is kept apart.
    _values: Array = field(kw_only=True)
    _exponent: int = field(kw_only=True)
    _threads: int | None = field(kw_only=True)

    @property
    def singular_values(self) -> Array:
        """Those of `low_rank`: positive, falling, and float64."""
        return np.ldexp(self._values, self._exponent)

    @property
    def rank(self) -> int:
        return len(self._values)

    @property
    def iterations(self) -> int:
        return len(self.residuals)

    @cached_property
    def low_rank(self) -> Array:
        """m × n, with the missing entries filled in. Formed from the factors when first read."""
        product = np.empty(self.sparse.shape, self.sparse.dtype)
        scaled = (self._values[:, None] * self.right).astype(product.dtype)
        with open_blocks(product.shape, self._threads) as blocks:
            blocks.each(lambda rows: np.dot(self.left[rows], scaled, out=product[rows]))
        return np.ldexp(product, self._exponent, out=product) if self._exponent else product

    def __repr__(self) -> str:
        return (
            f"Decomposition(shape={self.sparse.shape}, rank={self.rank}, "
            f"iterations={self.iterations}, converged={self.converged})"
        )
