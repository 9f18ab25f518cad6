"""The one SVD: randomized, warm-started, and built from sums over blocks of rows."""

import numpy as np

from .blocks import Array, Blocks, Sums

SPARE_VECTORS = 4  # followed beyond the rank, so that they are ready when they pass the threshold
RANDOM_VECTORS = 2  # drawn afresh each time, to find what the others are orthogonal to
GRAM_SHARE = 1 / 3  # of the columns; a wider sketch costs more than the whole of XᵀX
SMALL_WORK = 2**21  # rows × columns², up to which the exact answer costs next to nothing
DEPENDENT = 100  # rounding errors, below which a direction in the sketch is taken as empty


class RandomizedSVD:
    """Follows the leading singular values and right vectors of a tall matrix X as it changes.

    Whoever writes a block of X passes it to `sketch` while it is in cache, and the sum of the
    sketches to `update`. The probes Q are the last vectors plus a few random ones, so each update
    is one more power iteration. Where Q would be wide, the sketch is XᵀX and the result exact.
    """

    def __init__(self, matrix: Array, blocks: Blocks, max_rank: int, seed: int) -> None:
        self._matrix = matrix
        self._blocks = blocks
        self._max_rank = max_rank
        self._random = np.random.default_rng(seed)
        self._probes: Array | None = None
        self.values: Array = np.zeros(0)
        self.vectors: Array = np.zeros((matrix.shape[1], 0))

    def settle(self, rank: int, passes: int = 1) -> None:
        """Find at least `rank` values by passes over the matrix as it stands."""
        for _ in range(passes):
            self.aim(rank)
            self.update(self._blocks.sum(lambda rows: self.sketch(self._matrix[rows])))
            if self._probes is None:
                break

    def widen(self, threshold: float) -> None:
        """Widen the sketch until it holds all the wanted values that are above `threshold`."""
        while self._probes is not None:
            passed = np.count_nonzero(self.values > threshold)
            if min(passed, self._max_rank) < self._probes.shape[1] - RANDOM_VECTORS:
                break
            self.settle(min(2 * int(passed), self._max_rank))

    def aim(self, rank: int) -> None:
        """Choose the probes of the next sketch."""
        columns = len(self.vectors)
        width = rank + SPARE_VECTORS + RANDOM_VECTORS
        if width > GRAM_SHARE * columns or self._matrix.size * columns <= SMALL_WORK:
            self._probes = None
            return
        known = self.vectors[:, : rank + SPARE_VECTORS]
        fresh = self._random.standard_normal((columns, width - known.shape[1]))
        self._probes = np.linalg.qr(np.hstack([known, fresh]))[0].astype(self._matrix.dtype)

    def sketch(self, block: Array) -> Sums:
        """One block's share of XᵀXQ and QᵀXᵀXQ, or of XᵀX."""
        if self._probes is None:
            block = block.astype(np.float64, copy=False)  # squaring halves the digits
            return (np.dot(block.T, block),)
        image = np.dot(block, self._probes)
        return np.dot(block.T, image), np.dot(image.T, image)

    def update(self, sketch: Sums) -> None:
        """Set `values` (falling) and `vectors` (columns) from the sum of all blocks' sketches."""
        if self._probes is None:
            squares, vectors = np.linalg.eigh(sketch[0])
            self.values, self.vectors = np.sqrt(np.maximum(squares[::-1], 0)), vectors[:, ::-1]
            return
        product, gram = sketch
        projected = product @ orthonormaliser(gram, self._matrix.dtype)
        self.vectors, self.values, _ = np.linalg.svd(projected, full_matrices=False)


def orthonormaliser(gram: Array, dtype: np.dtype) -> Array:
    """Given ZᵀZ, computed in `dtype`, the square W for which ZW's columns are orthonormal or zero."""
    lengths = np.sqrt(np.diag(gram))
    lengths[lengths == 0] = 1
    squares, rotation = np.linalg.eigh(gram / np.outer(lengths, lengths))
    squares[squares < DEPENDENT * np.finfo(dtype).eps] = np.inf
    return rotation / np.sqrt(squares) / lengths[:, None]
